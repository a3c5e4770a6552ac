//! Reads op definitions in every form that opsmith knows, and writes Rust from them.

mod atomic;
mod build;
pub mod convert;
pub mod cpp;
mod form;
pub mod generate;
pub mod load;
pub mod ods;
pub mod oplist;
mod passes;
pub mod scaffold;
pub mod tablegen;
mod yaml;

pub use atomic::{stream_atomically, write_atomically};
pub use build::Build;
pub use form::Form;
pub use opsmith_syntax::{Diagnostic, Diagnostics};
