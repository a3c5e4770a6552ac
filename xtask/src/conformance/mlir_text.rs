//! Programs as MLIR text, judged by TensorFlow and by `mlir-opt`.

use crate::tools;
use anyhow::{Result, ensure};
use std::{path::Path, process::Command};

/// TensorFlow and opsmith read each other's text, and a GraphDef survives the trip.
pub fn tensorflow() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("mlir-tf")?);
    tools::run(tools::peer_script("mlir_text.py")?.args([opsmith, folder]))
}

/// `mlir-opt` sees no change in a module that opsmith has read and printed.
pub fn upstream() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("mlir-upstream")?);
    let (include, original) =
        (tools::llvm()?.join("include"), tools::root().join("peers/dialects.mlir"));
    let (generic, printed) = (folder.join("generic.mlir"), folder.join("printed.mlir"));
    std::fs::write(&generic, reprinted(&original, &["--mlir-print-debuginfo"])?)?;
    let dialects = [
        "Arith/IR/ArithOps",
        "ControlFlow/IR/ControlFlowOps",
        "MemRef/IR/MemRefOps",
        "SCF/IR/SCFOps",
        "Tensor/IR/TensorOps",
        "Vector/IR/VectorOps",
    ];
    for loaded in [&[][..], &dialects] {
        let mut command = Command::new(&opsmith);
        command.arg("opt").arg(&generic).arg("-o").arg(&printed).arg("-I").arg(&include);
        for dialect in loaded {
            command.arg("--ops").arg(include.join(format!("mlir/Dialect/{dialect}.td")));
        }
        tools::run(&mut command)?;
        let same = reprinted(&printed, &[])? == reprinted(&original, &[])?;
        ensure!(same, "{} differs from {}", printed.display(), original.display());
        println!("the module is unchanged with {} dialects loaded", loaded.len());
    }
    Ok(())
}

/// A module in the generic form, once `mlir-opt` has verified it.
fn reprinted(file: &Path, flags: &[&str]) -> Result<Vec<u8>> {
    let mut command = Command::new(tools::llvm()?.join("bin/mlir-opt"));
    tools::output(command.arg(file).arg("--mlir-print-op-generic").args(flags)).map(Vec::from)
}
