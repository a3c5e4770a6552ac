//! Text files, and places in them.

use crate::Diagnostic;
use opsmith_model::input;
use std::{fmt, ops::Range, path::Path, sync::Arc};

/// The text of a definition file, with no byte order mark and with `\n` line ends.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// What messages call the file: usually its path.
    pub name: String,
    /// The text.
    pub text: String,
}

impl Source {
    /// The largest file that is read.
    pub const MAX_BYTES: u64 = 64 << 20;

    /// A source from text in memory.
    pub fn new(name: impl Into<String>, text: &str) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: input::tidy(text).into() })
    }

    /// Reads a UTF-8 file.
    pub fn read(path: &Path) -> Result<Arc<Self>, Diagnostic> {
        let text = input::read_text(path, Self::MAX_BYTES).map_err(|it| unreadable(path, it))?;
        Ok(Self::new(path.display().to_string(), &text))
    }

    /// Reads a file of at most [`Source::MAX_BYTES`].
    pub fn read_bytes(path: &Path) -> Result<Vec<u8>, Diagnostic> {
        input::read(path, Self::MAX_BYTES).map_err(|error| unreadable(path, error))
    }

    /// These bytes of the text.
    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span { source: Arc::clone(self), range }
    }
}

fn unreadable(path: &Path, cause: impl fmt::Display) -> Diagnostic {
    Diagnostic::general(format!("cannot read {}: {cause}", path.display()))
}

/// A stretch of a [`Source`].
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    /// The file.
    pub source: Arc<Source>,
    /// Byte offsets into its text.
    pub range: Range<usize>,
}

impl Span {
    /// The text that the span covers.
    pub fn text(&self) -> &str {
        self.source.text.get(self.range.clone()).unwrap_or_default()
    }

    /// The line that the span starts on, from 1.
    pub fn line(&self) -> usize {
        input::line_and_column(&self.source.text, self.range.start).0
    }

    /// The first place inside the span where `word` stands alone.
    pub fn find_word(&self, word: &str) -> Option<Self> {
        self.words(word).next()
    }

    /// Each place inside the span where `word` stands alone.
    pub fn words(&self, word: &str) -> impl Iterator<Item = Self> {
        let text = self.text();
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let alone = text.match_indices(word).filter(move |&(at, _)| {
            !text[..at].ends_with(in_word) && !text[at + word.len()..].starts_with(in_word)
        });
        let starts = alone.map(|(at, _)| self.range.start + at);
        starts.map(|start| self.source.span(start..start + word.len()))
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.line())
    }
}
