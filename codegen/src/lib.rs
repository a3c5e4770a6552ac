//! Reads op definitions in every form that opsmith knows, and writes Rust from them.

mod atomic;
pub mod convert;
pub mod cpp;
mod form;
pub mod generate;
pub mod load;
pub mod ods;
pub mod oplist;
pub mod passes;
pub mod tablegen;
pub mod yaml;

pub use atomic::write_atomically;
pub use form::Form;
