//! The error of building, verifying and running.

use std::fmt;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A program, tensor or file is at fault.
    Invalid,
    /// The request is valid, but nothing here can carry it out.
    NotImplemented,
    /// A run, or a wait for a queue, went past its time-out.
    TimedOut,
    /// A queue is closed, so it takes no more elements or has too few left.
    Closed,
    /// An op's kernel or body does not give what its definition says.
    Defect,
}

/// A fault, in words that name its place and cause.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Box<str>,
}

impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string().into() }
    }

    /// An error of kind [`ErrorKind::Invalid`].
    #[cold]
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Says that `what` is not implemented.
    #[cold]
    pub fn not_implemented(what: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::NotImplemented, message: format!("not implemented: {what}").into() }
    }

    /// An error of kind [`ErrorKind::Defect`].
    #[cold]
    pub fn defect(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Defect, message)
    }

    /// One error that lists these, a line each; `None` if there are none.
    pub fn all(errors: impl IntoIterator<Item = Self>) -> Option<Self> {
        let errors: Vec<_> = errors.into_iter().collect();
        let lines: Vec<_> = errors.iter().map(|error| &*error.message).collect();
        Some(Self { kind: errors.first()?.kind, message: lines.join("\n").into() })
    }

    /// Puts the place where the error arose in front of its message.
    #[cold]
    pub fn within(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message).into(), ..self }
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// `unwrap` and `main` print this form, so it is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Returns early with an [`Error::invalid`] made from a format string.
#[macro_export]
macro_rules! bail {
    ($($format:tt)*) => {
        return Err($crate::Error::invalid(format_args!($($format)*)))
    };
}

/// Returns early with an [`Error::invalid`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            $crate::bail!($($format)*);
        }
    };
}
