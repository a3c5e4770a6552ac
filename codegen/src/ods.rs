//! MLIR's Operation Definition Specification: ops as TableGen records, read and written.

mod attr;
mod classes;
mod cpp;
mod derived;
mod dtype;
mod op;
mod predicate;
mod print;
#[cfg(test)]
mod tests;
mod traits;
mod types;

pub use print::print;

use crate::tablegen::{self, Records};
use opsmith_syntax::{Diagnostics, Located};
use std::path::{Path, PathBuf};

/// Reads every op that a `.td` file and its includes define.
///
/// An include that no folder holds comes from [`tablegen::BASE_FILES`], so LLVM need not be
/// installed.
pub fn read(path: &Path, include_dirs: &[PathBuf]) -> Result<Vec<Located>, Diagnostics> {
    ops(&tablegen::evaluate(path, include_dirs)?)
}

/// The ops among evaluated records, in the order of their definitions.
pub fn ops(records: &Records) -> Result<Vec<Located>, Diagnostics> {
    let mut reader = op::Reader::default();
    let classes = classes::Classes::new(records);
    let (mut ops, mut errors) = (Vec::new(), Diagnostics::default());
    for def in records.defs().filter(|def| def.is_a("Op")) {
        match reader.op(def) {
            Ok(mut op) => {
                classes.explain(&mut op.def, def);
                ops.push(op);
            }
            Err(error) if reader.flattener.is_full() => return Err(def.trace(error).into()),
            Err(error) => errors.add(def.trace(error)),
        }
    }
    errors.or(ops)
}
