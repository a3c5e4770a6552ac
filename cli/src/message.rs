//! Messages on standard error.

use std::fmt::Display;
use std::io::{self, Write};

/// Prints a line. Unlike `eprintln!`, it goes on if standard error is closed or full.
pub fn tell(message: impl Display) {
    _ = writeln!(io::stderr(), "{message}");
}
