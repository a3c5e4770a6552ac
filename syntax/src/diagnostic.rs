//! Errors in definitions, shown with the line that caused them.

use crate::Span;
use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;

/// One error in a definition.
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where; `None` if no line is at fault.
    pub span: Option<Span>,
    /// What to do about it.
    pub help: Option<String>,
    /// Other places that bear on it, such as the chain of includes or macros.
    pub notes: Vec<(Span, String)>,
}

impl Diagnostic {
    /// An error at `span`.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span: Some(span), ..Self::general(message) }
    }

    /// An error that belongs to no line.
    pub fn general(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, help: None, notes: Vec::new() }
    }

    /// Adds a suggestion, unless there is one already.
    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: self.help.or(help.into()), ..self }
    }

    /// Points at another place too.
    pub fn note(mut self, span: Span, text: impl Into<String>) -> Self {
        self.notes.push((span, text.into()));
        self
    }
}

fn snippet(span: &Span) -> Snippet<'_, Annotation<'_>> {
    let text = &span.source.text;
    let boundary = |at| text.floor_char_boundary(at);
    let range = boundary(span.range.start)..boundary(span.range.end.max(span.range.start));
    Snippet::source(text).path(&span.source.name).annotation(AnnotationKind::Primary.span(range))
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = Group::with_title(Level::ERROR.primary_title(&self.message))
            .elements(self.span.iter().map(snippet))
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        let notes = self.notes.iter();
        let notes =
            notes.map(|(span, text)| Level::NOTE.secondary_title(text).element(snippet(span)));
        f.write_str(
            &Renderer::plain().render(&[error].into_iter().chain(notes).collect::<Vec<_>>()),
        )
    }
}

/// All the errors of one reading.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// How many errors are printed; the rest are counted.
    pub const SHOWN: usize = 50;

    /// Adds errors.
    pub fn add(&mut self, more: impl Into<Self>) {
        self.0.extend(more.into().0);
    }

    /// `value` if there is no error.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = self.0.iter().take(Self::SHOWN).map(ToString::to_string).collect();
        f.write_str(&shown.join("\n\n"))?;
        match self.0.len() - shown.len() {
            0 => Ok(()),
            hidden => write!(f, "\n\n... and {hidden} more"),
        }
    }
}

// `unwrap` and `main` print these forms, so they are the messages too.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}
impl std::error::Error for Diagnostics {}
