//! The TableGen language, as LLVM 22 defines it.
//!
//! A [`Loader`] runs the preprocessor and parses each file once. The evaluator then walks the
//! trees, and [`Records`] holds the defs that they make.
//!
//! ```
//! use opsmith_codegen::tablegen::Loader;
//! use opsmith_syntax::Source;
//!
//! let text = "class Square<int n> { int area = !mul(n, n); } def Tile : Square<3>;";
//! let records = Loader::new(&[]).evaluate_source(Source::new("tile.td", text))?;
//! assert_eq!(records.def("Tile").and_then(|tile| tile.field("area").int()), Some(9));
//! # Ok::<(), opsmith_syntax::Diagnostics>(())
//! ```

mod base_files;
mod directive;
mod eval;
mod json;
mod loader;
mod operator;
mod print;
mod records;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use base_files::BASE_FILES;
pub use loader::Loader;
pub use records::{Dag, Data, Def, Items, Records};

use opsmith_syntax::Diagnostics;
use std::path::{Path, PathBuf};

/// Evaluates one file. To evaluate several, keep a [`Loader`].
pub fn evaluate(path: &Path, include_dirs: &[PathBuf]) -> Result<Records, Diagnostics> {
    Loader::new(include_dirs).evaluate(path)
}

/// What one evaluation may ask for. `docs/limits.md` states the same figures.
mod limit {
    /// Files inside one another.
    pub const INCLUDE_DEPTH: usize = 100;
    /// `include`s followed in all.
    pub const INCLUDES: usize = 50_000;
    /// Levels of syntax, and of lists and dags inside one another.
    pub const NESTING: usize = 200;
    /// Fields of one record, its classes, and the variables in scope: all are searched in order.
    pub const NAMES: usize = 2_000;
    /// Operators and class instances that wait for one another's value.
    pub const RECURSION: usize = 10_000;
    /// Steps of work that any file may take. A step makes or visits one value.
    pub const STEPS: usize = 4_000_000;
    /// Further steps for each byte of source, so that a file is never refused for its length.
    pub const STEPS_PER_BYTE: usize = 32;
    /// Steps of one statement, so that a runaway ends as soon in a long file as in a short one.
    pub const STEPS_AT_ONCE: usize = 16_000_000;
    /// Bytes of values and records.
    pub const MEMORY: usize = 1 << 30;
    /// Errors after which reading stops.
    pub const ERRORS: usize = 100;
    /// The stack of the evaluating thread, which `RECURSION` levels fit in any build.
    pub const STACK: usize = 256 << 20;
}
