//! Whole dialects, in `opsmith gen` and in `mlir-tblgen`.

use super::timing::{HEADER, row, seconds};
use crate::tools::{self, tblgen};
use anyhow::Result;
use std::process::Command;

const DIALECTS: [&str; 4] = [
    "Arith/IR/ArithOps.td",
    "Tosa/IR/TosaOps.td",
    "Vector/IR/VectorOps.td",
    "SPIRV/IR/SPIRVOps.td",
];

/// Each side reads the dialect and writes its code into an empty folder.
pub fn run() -> Result<()> {
    let (opsmith, include) = (tools::opsmith()?, tools::llvm()?.join("include"));
    println!("| ms | mlir-tblgen {HEADER}");
    for dialect in DIALECTS {
        let file = include.join("mlir/Dialect").join(dialect);
        let theirs = || {
            let folder = tools::scratch("bench-generate")?;
            let backend = |name| {
                seconds(tblgen("mlir-tblgen", &file)?.args([name, "-o"]).arg(folder.join(name)))
            };
            Ok(backend("--gen-op-decls")? + backend("--gen-op-defs")?)
        };
        let ours = || {
            let mut command = Command::new(&opsmith);
            command.arg("gen").arg(&file).arg("-I").arg(&include);
            seconds(command.arg("--out").arg(tools::scratch("bench-generate")?))
        };
        row(dialect, theirs, ours)?;
    }
    Ok(())
}
