//! C's backslash escapes, which both C++ literals and the strings inside a spec use.

use super::flaw::{Flaw, Result};
use pest::{RuleType, iterators::Pair};

/// Decodes the inside of a literal, giving `emit` each byte and its offset in `text`.
pub fn unescape(text: &str, mut emit: impl FnMut(usize, u8)) -> std::result::Result<(), Flaw> {
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        if byte != b'\\' {
            emit(at, byte);
            at += 1;
            continue;
        }
        let (len, bytes) = escape(&text[at + 1..]);
        let end = at + 1 + len;
        let bytes = bytes.ok_or_else(|| {
            Flaw::new(at..end, format!("`{}` is not a valid escape", &text[at..end]))
                .help(r"a backslash itself is written `\\`")
        })?;
        bytes.into_iter().for_each(|byte| emit(at, byte));
        at = end;
    }
    Ok(())
}

/// The length of the escape that `rest` starts with, after its backslash, and what it stands for.
fn escape(rest: &str) -> (usize, Option<Vec<u8>>) {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = rest[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        (skip + digits, u32::from_str_radix(&rest[skip..skip + digits], radix).ok())
    };
    let byte = |(len, code): (usize, Option<u32>)| {
        (len, code.and_then(|code| u8::try_from(code).ok()).map(|byte| vec![byte]))
    };
    let character = |digits: usize| {
        let (len, code) = number(1, 16, digits);
        let character = code.filter(|_| len == 1 + digits).and_then(char::from_u32);
        (len, character.map(|it| it.to_string().into_bytes()))
    };
    match rest.chars().next() {
        None => (0, None),
        Some('0'..='7') => byte(number(0, 8, 3)),
        Some('x' | 'X') => byte(number(1, 16, usize::MAX)),
        Some('u') => character(4),
        Some('U') => character(8),
        Some(letter) => {
            let position = r#"abfnrtv\?'""#.find(letter);
            (letter.len_utf8(), position.map(|at| vec![b"\x07\x08\x0c\n\r\t\x0b\\?'\""[at]]))
        }
    }
}

/// The bytes of a string in quotes.
pub(super) fn unquote<R: RuleType>(quoted: &Pair<'_, R>) -> Result<Vec<u8>> {
    let text = quoted.as_str();
    let mut bytes = Vec::new();
    unescape(&text[1..text.len() - 1], |_, byte| bytes.push(byte))
        .map_err(|flaw| flaw.shifted(quoted.as_span().start() + 1))?;
    Ok(bytes)
}

/// Like [`unquote`], for a string that must be text.
pub(super) fn unquote_text<R: RuleType>(quoted: &Pair<'_, R>) -> Result<String> {
    String::from_utf8(unquote(quoted)?).map_err(|_| {
        Flaw::at(quoted, format!("{} is not UTF-8 text", quoted.as_str()))
            .help("only the value of a `string` may hold other bytes")
    })
}

/// `bytes` between two `mark`s, escaped so that [`unescape`] gives them back.
pub(super) fn quote(bytes: &[u8], mark: char) -> String {
    let octal = |bytes: &[u8]| bytes.iter().map(|it| format!("\\{it:03o}")).collect::<String>();
    let mut text = String::from(mark);
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => text += r"\n",
                _ if c == '\\' || c == mark => text.extend(['\\', c]),
                _ if c.is_ascii_control() => text += &octal(&[c as u8]),
                _ => text.push(c),
            }
        }
        text += &octal(chunk.invalid());
    }
    text.push(mark);
    text
}
