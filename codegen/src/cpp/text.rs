//! Strings that remember where each of their bytes was written.

use super::lex;
use super::token::{Cursor, Kind, Token};
use opsmith_syntax::{Diagnostic, Span, spec};
use std::ops::Range;

/// A string, as the pieces that it is joined from.
#[derive(Clone)]
pub struct Text<'a>(Vec<Piece<'a>>);

#[derive(Clone)]
struct Piece<'a> {
    /// A literal, or else the expression that gave these bytes.
    token: Token<'a>,
    bytes: Vec<u8>,
}

/// Gives `emit` each byte of a string literal, with its offset in the token.
fn decode(literal: &Token<'_>, mut emit: impl FnMut(usize, u8)) -> Result<(), Diagnostic> {
    let text = literal.text;
    let quote = text.find('"').unwrap_or(0) + 1;
    if lex::is_raw(text) {
        let start = text.find('(').unwrap_or(0) + 1;
        let end = text.len() - (start - quote) - 1;
        (start..end).for_each(|at| emit(at, text.as_bytes()[at]));
        return Ok(());
    }
    spec::unescape(&text[quote..text.len() - 1], |at, byte| emit(quote + at, byte)).map_err(
        |flaw| {
            let span = literal.span_of(quote + flaw.bytes.start..quote + flaw.bytes.end);
            literal.trace(Diagnostic::new(span, flaw.message).help(flaw.help))
        },
    )
}

impl<'a> Text<'a> {
    /// Reads adjacent literals.
    pub fn literals(cursor: &mut Cursor<'_, 'a>) -> Result<Self, Diagnostic> {
        let mut pieces = Vec::new();
        while let Some(&token) = cursor.take_if(|token| token.kind == Kind::String) {
            let mut bytes = Vec::with_capacity(token.text.len());
            decode(&token, |_, byte| bytes.push(byte))?;
            pieces.push(Piece { token, bytes });
            cursor.take_if(|suffix| !suffix.spaced && matches!(suffix.text, "s" | "sv"));
        }
        Ok(Self(pieces))
    }

    /// The string that the expression at `token` computes.
    pub fn computed(token: &Token<'a>, text: &str) -> Self {
        Self(vec![Piece { token: *token, bytes: text.into() }])
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// What a copy costs, in tokens.
    pub fn cost(&self) -> usize {
        self.0.iter().map(|piece| 1 + piece.bytes.len() / 16).sum()
    }

    /// The string up to its first NUL, where a `const char*` ends; `None` if it is not UTF-8.
    pub fn value(&self) -> Option<String> {
        let bytes = self.0.iter().flat_map(|piece| &piece.bytes).take_while(|&&byte| byte != 0);
        String::from_utf8(bytes.copied().collect()).ok()
    }

    /// The token that holds the first of these bytes, and their span in it.
    pub fn locate(&self, bytes: Range<usize>) -> (Token<'a>, Span) {
        let (mut index, mut before) = (0, 0);
        while index + 1 < self.0.len() && before + self.0[index].bytes.len() <= bytes.start {
            before += self.0[index].bytes.len();
            index += 1;
        }
        let token = self.0[index].token;
        let mut offsets = Vec::new();
        if token.kind != Kind::String || decode(&token, |at, _| offsets.push(at)).is_err() {
            return (token, token.span());
        }
        let end = token.text.rfind(if lex::is_raw(token.text) { ')' } else { '"' }).unwrap_or(0);
        let offset = |byte: usize| offsets.get(byte - before).copied().unwrap_or(end);
        (token, token.span_of(offset(bytes.start)..offset(bytes.end)))
    }
}
