//! Faults inside one string.

use opsmith_model::words::either;
use pest::error::{Error, ErrorVariant, InputLocation};
use pest::{RuleType, iterators::Pair};
use std::ops::Range;

/// What is wrong with a string, and where in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The bytes at fault.
    pub bytes: Range<usize>,
    /// What is wrong. It quotes the word at fault.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

pub(super) type Result<T> = std::result::Result<T, Flaw>;

impl Flaw {
    pub(super) fn new(bytes: Range<usize>, message: impl Into<String>) -> Self {
        Self { bytes, message: message.into(), help: None }
    }

    pub(super) fn at<R: RuleType>(pair: &Pair<'_, R>, message: impl Into<String>) -> Self {
        Self::new(pair.as_span().start()..pair.as_span().end(), message)
    }

    /// Adds a suggestion, unless there is one already.
    pub(super) fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    pub(super) fn maybe_help(self, help: Option<String>) -> Self {
        Self { help: self.help.or(help), ..self }
    }

    /// The same flaw, in a string that has `offset` more bytes in front.
    pub(super) fn shifted(self, offset: usize) -> Self {
        Self { bytes: self.bytes.start + offset..self.bytes.end + offset, ..self }
    }

    /// A syntax error in `text`, with each expected rule put into words by `describe`.
    pub(super) fn syntax<R: RuleType>(
        text: &str,
        error: &Error<R>,
        describe: fn(R) -> &'static str,
    ) -> Self {
        let (InputLocation::Pos(start) | InputLocation::Span((start, _))) = error.location;
        let mut expected = Vec::new();
        if let ErrorVariant::ParsingError { positives, .. } = &error.variant {
            for words in positives.iter().rev().map(|&rule| describe(rule)) {
                if !expected.contains(&words) {
                    expected.insert(0, words);
                }
            }
        }
        let rest = &text[start..];
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let first = rest.chars().next();
        let end = start + word.max(first.map_or(0, char::len_utf8));
        let found = match first {
            None => "the end".into(),
            Some(c) if c.is_ascii_whitespace() => "a space".into(),
            Some(c @ ('\'' | '"')) if !rest[1..].contains(c) => "a quote that is not closed".into(),
            Some(_) => format!("`{}`", &text[start..end]),
        };
        Self::new(start..end, format!("expected {}, found {found}", either(expected)))
    }
}
