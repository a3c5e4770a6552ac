//! Reads the `REGISTER_OP` chains of a C++ file, with no compiler.
//!
//! The file is preprocessed as a compiler would do it. Of the C++ that results, only
//! registrations and the constants that they may name are understood.

mod budget;
mod chain;
mod condition;
mod constants;
mod expand;
mod lex;
mod preprocess;
mod registration;
mod scopes;
mod shim;
#[cfg(test)]
mod tests;
mod text;
mod token;

use opsmith_syntax::{Diagnostics, Located, Source};
use std::path::{Path, PathBuf};

/// Every op that the file registers, in order, or all that is wrong with them.
///
/// Headers are looked for beside the file that includes them, then in `include_dirs`. One that
/// is not found is passed over.
pub fn read(
    path: &Path,
    include_dirs: &[PathBuf],
    dialect: &str,
) -> Result<Vec<Located>, Diagnostics> {
    read_listing(path, include_dirs, dialect, &mut Vec::new())
}

/// Like [`read`], and adds each header that is found to `headers`.
pub(crate) fn read_listing(
    path: &Path,
    include_dirs: &[PathBuf],
    dialect: &str,
    headers: &mut Vec<PathBuf>,
) -> Result<Vec<Located>, Diagnostics> {
    let (store, source) = (token::Store::default(), Source::read(path)?);
    let (tokens, mut errors) = preprocess::run(&store, path, source, include_dirs, headers);
    let ops = registration::read_all(&tokens, dialect, &mut errors);
    errors.or(ops)
}
