//! From text to preprocessing tokens, sorted into directives and the code between them.

use super::token::{Kind, Store, Token};
use opsmith_syntax::{Diagnostic, Source};
use std::sync::Arc;

/// A backslash at the end of a line, which joins it to the next.
const SPLICE: &str = "\\\n";

/// The punctuation of several characters that a directive, a chain or a paste depends on.
const PUNCTUATION: [&str; 12] =
    ["...", "##", "::", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

/// The most tokens that a file may hold, as written and after expansion.
pub const MAX_TOKENS: usize = 1 << 23;

/// One directive, from its `#`, or all the code between two directives.
#[derive(Clone, Copy)]
pub enum Chunk<'a> {
    Directive(&'a [Token<'a>]),
    Code(&'a [Token<'a>]),
}

pub fn chunks<'a>(store: &'a Store<'a>, source: Arc<Source>) -> Result<Vec<Chunk<'a>>, Diagnostic> {
    let source = &*store.sources.alloc(source);
    let (mut chunks, mut tokens, mut count) = (Vec::new(), Vec::new(), 0);
    let mut close = |tokens: &mut Vec<Token<'a>>, is_directive: bool| {
        if !tokens.is_empty() {
            let tokens = &*store.tokens.alloc_extend(tokens.drain(..));
            chunks.push(if is_directive { Chunk::Directive(tokens) } else { Chunk::Code(tokens) });
        }
    };
    let (mut at, mut spaced, mut line_start, mut in_directive) = (0, false, true, false);
    while at < source.text.len() {
        let rest = &source.text[at..];
        let (lexeme, len) = lexeme(rest).map_err(|what| {
            Diagnostic::new(source.span(at..at + 2), format!("this {what} is never closed"))
        })?;
        match lexeme {
            Lexeme::Splice => {}
            Lexeme::Space => spaced = true,
            Lexeme::Newline => {
                if std::mem::take(&mut in_directive) {
                    close(&mut tokens, true);
                }
                (spaced, line_start) = (true, true);
            }
            Lexeme::Token(kind) => {
                let mut text = &rest[..len];
                if line_start && text == "#" {
                    close(&mut tokens, false);
                    in_directive = true;
                }
                if len > 2 && !is_raw(text) && text.contains(SPLICE) {
                    text = store.texts.alloc(text.replace(SPLICE, ""));
                }
                let (start, end) = (at as u32, (at + len) as u32);
                let token = Token { kind, text, spaced, source, start, end, via: None };
                count += 1;
                if count > MAX_TOKENS {
                    return Err(too_many(&token));
                }
                tokens.push(token);
                (spaced, line_start) = (false, false);
            }
        }
        at += len;
    }
    close(&mut tokens, in_directive);
    Ok(chunks)
}

pub fn too_many(token: &Token<'_>) -> Diagnostic {
    let error = token.error(format!("the file is past the limit of {MAX_TOKENS} tokens"));
    error.help("split it into several".to_owned())
}

/// The kind of the one token that `text` spells, if it does.
pub fn single(text: &str) -> Option<Kind> {
    match lexeme(text) {
        Ok((Lexeme::Token(kind), len)) if len == text.len() => Some(kind),
        _ => None,
    }
}

/// Whether a token is a raw string literal.
pub fn is_raw(text: &str) -> bool {
    text.split_once('"').is_some_and(|(prefix, _)| prefix.ends_with('R'))
}

enum Lexeme {
    Space,
    Newline,
    Splice,
    Token(Kind),
}

/// What `text` starts with, and its length; or the name of something that never ends.
fn lexeme(text: &str) -> Result<(Lexeme, usize), &'static str> {
    Ok(match text.as_bytes() {
        [b'\n', ..] => (Lexeme::Newline, 1),
        [b' ' | b'\t'..=b'\r', ..] => (Lexeme::Space, 1),
        [b'\\', ..] if after_blanks(&text[1..]).starts_with('\n') => {
            (Lexeme::Splice, text.len() - after_blanks(&text[1..]).len() + 1)
        }
        [b'/', b'/', ..] => {
            let mut ends = text.match_indices('\n').map(|(at, _)| at);
            (Lexeme::Space, ends.find(|&at| !text[..at].ends_with('\\')).unwrap_or(text.len()))
        }
        [b'/', b'*', ..] => (Lexeme::Space, text[2..].find("*/").ok_or("comment")? + 4),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Lexeme::Token(Kind::Number), number(text)),
        [first, ..] if in_name(*first) => {
            let len = name(text);
            match (&text[..len], text.as_bytes().get(len)) {
                ("R" | "u8R" | "LR" | "uR" | "UR", Some(b'"')) => {
                    (Lexeme::Token(Kind::String), len + raw(&text[len..]).ok_or("raw string")?)
                }
                ("u8" | "L" | "u" | "U", Some(b'"' | b'\'')) => quoted(text, len),
                _ => (Lexeme::Token(Kind::Name), len),
            }
        }
        _ => {
            let long = PUNCTUATION.iter().find(|it| text.starts_with(*it));
            (Lexeme::Token(Kind::Other), long.map_or(1, |it| it.len()))
        }
    })
}

fn after_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn name(text: &str) -> usize {
    let mut len = 0;
    loop {
        match text.as_bytes()[len..] {
            [byte, ..] if in_name(byte) => len += 1,
            [b'\\', b'\n', byte, ..] if in_name(byte) => len += 3,
            _ => return len,
        }
    }
}

fn number(text: &str) -> usize {
    let mut len = 0;
    loop {
        match text.as_bytes()[len..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => len += 2,
            [b'\'', byte, ..] if byte.is_ascii_alphanumeric() => len += 2,
            [byte, ..] if in_name(byte) || byte == b'.' => len += 1,
            _ => return len,
        }
    }
}

/// A literal whose quote is at `open`. Prose under `#if 0` has lone quotes, so as in a compiler
/// one that is not closed takes the rest of its line.
fn quoted(text: &str, open: usize) -> (Lexeme, usize) {
    let quote = text.as_bytes()[open];
    let mut len = open + 1;
    loop {
        match text.as_bytes()[len..] {
            [b'\\', _, ..] => len += 2,
            [] | [b'\n', ..] => return (Lexeme::Token(Kind::Other), len),
            [b'"', ..] if quote == b'"' => return (Lexeme::Token(Kind::String), len + 1),
            [byte, ..] if byte == quote => return (Lexeme::Token(Kind::Other), len + 1),
            _ => len += 1,
        }
    }
}

/// The length of `"delimiter(...)delimiter"`.
fn raw(text: &str) -> Option<usize> {
    let open = text.find('(')?;
    let close = format!("){}\"", &text[1..open]);
    Some(open + text[open..].find(&close)? + close.len())
}
