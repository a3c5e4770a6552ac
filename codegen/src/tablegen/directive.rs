//! Finds the preprocessor's directives and the `include`s of a file, before it can be parsed.

use std::ops::Range;

/// A directive, and the bytes that it takes up.
pub struct Directive {
    pub kind: Kind,
    /// The macro, or the file to include.
    pub subject: String,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Define,
    IfDefined,
    IfNotDefined,
    Else,
    EndIf,
    Include,
}

/// The directives of `text`, other than those in comments and literals.
pub fn scan(text: &str) -> Vec<Directive> {
    let bytes = text.as_bytes();
    let mut found = Vec::new();
    let code_end = memchr::memmem::Finder::new("}]");
    let last_code_end = memchr::memmem::rfind(bytes, b"}]").map_or(0, |start| start + 2);
    let mut at = 0;
    let mut starts_line = true;
    while let Some(&byte) = bytes.get(at) {
        let next = bytes.get(at + 1);
        let was_first = std::mem::replace(&mut starts_line, false);
        at = match byte {
            b' ' | b'\t' | b'\r' | b'\n' => {
                starts_line = was_first || byte == b'\n';
                at + 1
            }
            b'/' if next == Some(&b'*') => {
                starts_line = was_first;
                comment_end(bytes, at)
            }
            b'/' if next == Some(&b'/') => text[at..].find('\n').map_or(text.len(), |it| at + it),
            b'[' if next == Some(&b'{') => {
                let rest = bytes.get(at..last_code_end).unwrap_or_default();
                at + code_end.find(rest).unwrap_or(1)
            }
            b'"' => string_end(bytes, at),
            b'#' if was_first => record(&mut found, conditional(text, at)).unwrap_or(at + 1),
            b'i' if text[at..].starts_with("include") => {
                record(&mut found, include(text, at)).unwrap_or_else(|| word_end(bytes, at))
            }
            _ => word_end(bytes, at).max(at + 1),
        };
    }
    found
}

/// Keeps a directive, and returns where it ends.
fn record(found: &mut Vec<Directive>, directive: Option<Directive>) -> Option<usize> {
    found.push(directive?);
    found.last().map(|it| it.range.end)
}

fn conditional(text: &str, start: usize) -> Option<Directive> {
    let keyword_end = word_end(text.as_bytes(), start + 1);
    let kind = match &text[start + 1..keyword_end] {
        "define" => Kind::Define,
        "ifdef" => Kind::IfDefined,
        "ifndef" => Kind::IfNotDefined,
        "else" => Kind::Else,
        "endif" => Kind::EndIf,
        _ => return None,
    };
    let name_start = text.len() - text[keyword_end..].trim_start_matches([' ', '\t']).len();
    let end = match kind {
        Kind::Else | Kind::EndIf => name_start,
        _ => word_end(text.as_bytes(), name_start),
    };
    Some(Directive { kind, subject: text[name_start..end].into(), range: start..end })
}

fn include(text: &str, start: usize) -> Option<Directive> {
    let quoted = text[start + "include".len()..].trim_start().strip_prefix('"')?;
    let path = &quoted[..quoted.find(['"', '\n'])?];
    let end = text.len() - quoted.len() + path.len() + 1;
    Some(Directive { kind: Kind::Include, subject: path.into(), range: start..end })
}

fn word_end(bytes: &[u8], start: usize) -> usize {
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    start + bytes[start..].iter().take_while(in_word).count()
}

fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    loop {
        match bytes.get(at) {
            None | Some(b'\n') => return at,
            Some(b'"') => return at + 1,
            Some(b'\\') => at += 2,
            Some(_) => at += 1,
        }
    }
}

fn comment_end(bytes: &[u8], start: usize) -> usize {
    let (mut at, mut depth) = (start + 2, 1);
    while depth > 0 && at < bytes.len() {
        match bytes[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    at
}
