//! Reads op definitions in every form that opsmith knows, and writes Rust from them.

pub mod convert;
pub mod cpp;
mod form;
pub mod load;
pub mod ods;
pub mod oplist;
pub mod tablegen;
pub mod yaml;

pub use form::Form;
