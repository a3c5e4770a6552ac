//! Reads op definitions in every form that opsmith knows, and writes Rust from them.

pub mod oplist;
