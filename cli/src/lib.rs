//! The `opsmith` command. Each subcommand is a thin call into the library.
//!
//! The installed command has only the built-in kernels. A [`Toolkit`] makes one that has yours too.

#![warn(clippy::print_stderr, reason = "it panics where `message::tell` does not")]

mod commands;
mod message;
mod output;
mod program;
mod progress;
mod toolkit;

pub use toolkit::Toolkit;
