//! The `opsmith` command. Each subcommand is a thin call into the library.
//!
//! The installed command has only the built-in kernels. A [`Toolkit`] makes one that has yours too.

mod commands;
mod output;
mod program;
mod progress;
mod toolkit;

pub use toolkit::Toolkit;
