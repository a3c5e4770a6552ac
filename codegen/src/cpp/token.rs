//! Tokens that remember where they were written, and which macros brought them here.

use opsmith_syntax::{Diagnostic, Source, Span};
use std::{iter::successors, ops::Range, sync::Arc};
use typed_arena::Arena;

/// Owns all that tokens borrow.
#[derive(Default)]
pub struct Store<'a> {
    pub sources: Arena<Arc<Source>>,
    pub texts: Arena<String>,
    pub tokens: Arena<Token<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A macro's name inside its own expansion, which is never expanded.
    SpentName,
    Number,
    String,
    /// Punctuation, a character literal, or a stray character.
    Other,
    /// Stands for the text under an `#if` whose condition cannot be evaluated.
    Undecided,
}

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Whether white space comes before it.
    pub spaced: bool,
    pub source: &'a Arc<Source>,
    pub start: u32,
    pub end: u32,
    /// The use of the macro whose body holds it, or the `#include` of its file.
    pub via: Option<&'a Token<'a>>,
}

impl<'a> Token<'a> {
    /// How many steps of a chain of macros and includes are shown.
    const SHOWN_STEPS: usize = 8;

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Name | Kind::SpentName)
    }

    fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn span(&self) -> Span {
        self.source.span(self.range())
    }

    /// The span of these bytes of its text; of all of it if the file spells it differently.
    pub fn span_of(&self, bytes: Range<usize>) -> Span {
        let (span, start) = (self.span(), self.range().start);
        match span.text() == self.text {
            true => self.source.span(start + bytes.start..start + bytes.end),
            false => span,
        }
    }

    /// The span from this token through `last`, if they were written together.
    pub fn through(&self, last: &Self) -> Span {
        let via = |token: &Self| token.via.map(std::ptr::from_ref);
        let together = Arc::ptr_eq(self.source, last.source) && via(self) == via(last);
        let end = if together { self.end.max(last.end) } else { self.end };
        Self { end, ..*self }.span()
    }

    /// The macro use that brought it here, if it is from a macro's body.
    pub fn macro_use(&self) -> Option<&'a Self> {
        self.via.filter(|via| via.text != "#")
    }

    /// Where the outermost macro that brought it here is used; itself if there is none.
    pub fn outermost(&self) -> Self {
        successors(Some(*self), |token| token.macro_use().copied()).last().unwrap_or(*self)
    }

    /// An error at this token.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.trace(Diagnostic::new(self.span(), message))
    }

    /// Adds the chain of macros and includes that brought it here.
    pub fn trace(&self, error: Diagnostic) -> Diagnostic {
        let steps: Vec<_> = successors(self.via, |token| token.via).collect();
        let inner = steps.iter().take(steps.len().min(Self::SHOWN_STEPS).saturating_sub(1));
        inner.chain(steps.last()).fold(error, |error, step| match step.text {
            "#" => error.note(step.span(), "in the file included here"),
            name => error.note(step.span(), format!("in this use of `{name}`")),
        })
    }
}

/// The tokens as one line of text.
pub fn spell(tokens: &[Token<'_>]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.spaced && !text.is_empty() {
            text.push(' ');
        }
        text += token.text;
    }
    text
}

/// Reads tokens from the front of a slice.
#[derive(Clone, Copy)]
pub struct Cursor<'t, 'a>(pub &'t [Token<'a>]);

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn peek(&self) -> Option<&'t Token<'a>> {
        self.0.first()
    }

    pub fn take(&mut self) -> Option<&'t Token<'a>> {
        self.0.split_off_first()
    }

    pub fn take_if(&mut self, test: impl FnOnce(&Token<'a>) -> bool) -> Option<&'t Token<'a>> {
        self.peek().filter(|token| test(token)).and_then(|_| self.take())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.take_if(|token| token.text == text).is_some()
    }

    /// The words of `a::b::c`.
    pub fn qualified_name(&mut self) -> Vec<&'a str> {
        let mut name = Vec::new();
        while let Some(word) = self.take_if(Token::is_name) {
            name.push(word.text);
            if !self.eat("::") {
                break;
            }
        }
        name
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }
}
