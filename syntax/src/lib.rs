//! Parses `op!` blocks and `REGISTER_OP` specs, and expands definitions to Rust.

mod diagnostic;
pub mod expand;
mod library;
mod located;
pub mod markdown;
pub mod op;
mod source;
pub mod spec;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use library::{BUILT_IN_PATH, Callable, built_in_signatures};
pub use located::Located;
pub use source::{Source, Span};
