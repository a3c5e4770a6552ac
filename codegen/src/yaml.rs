//! Definitions in YAML, and overlays that add to definitions from other files.

mod decode;
mod parse;
mod read;
mod schema;
#[cfg(test)]
mod tests;
mod tree;
mod write;

pub use decode::decode;
pub use read::{Overlay, read};
pub use write::print;
