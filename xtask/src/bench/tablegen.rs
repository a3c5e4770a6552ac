//! MLIR's `.td` files, in opsmith's evaluator and in `llvm-tblgen`.

use super::timing::{HEADER, row, seconds};
use crate::tools::{self, tblgen};
use anyhow::Result;
use std::path::Path;
use std::process::Command;

/// How many of the files that LLVM takes longest over are timed alone.
const LARGEST: usize = 6;

/// Times whole processes, the two sides in turns, and keeps the best of each.
pub fn run() -> Result<()> {
    let (opsmith, include) = (tools::opsmith()?, tools::llvm()?.join("include"));
    tools::run(
        tools::cargo()
            .args(["build", "--quiet", "--release", "--example", "count_records"])
            .args(["--package", "opsmith-cli", "--package", "opsmith-codegen"]),
    )?;
    let evaluate = |files: &[&Path]| {
        let example = opsmith.with_file_name("examples").join("count_records");
        seconds(Command::new(example).arg(&include).args(files))
    };
    let llvm = |file: &Path, backend| seconds(tblgen("llvm-tblgen", file)?.arg(backend));

    let all = tools::td_files(&include.join("mlir"))?;
    let timed = all.iter().filter_map(|file| Some((llvm(file, "--null-backend").ok()?, &**file)));
    let mut timed: Vec<_> = timed.collect();
    timed.sort_by(|a, b| b.0.total_cmp(&a.0));
    let files: Vec<_> = timed.into_iter().map(|(_, file)| file).collect();

    println!("| ms | llvm-tblgen {HEADER}");
    let each_in_llvm = || files.iter().map(|file| llvm(file, "--null-backend")).sum();
    row(&format!("{} files, evaluated", files.len()), each_in_llvm, || evaluate(&files))?;
    for &file in &files[..LARGEST] {
        let name = file.file_name().unwrap_or_default().display();
        row(&format!("{name}, evaluated"), || llvm(file, "--null-backend"), || evaluate(&[file]))?;
        let records =
            || seconds(Command::new(&opsmith).arg("records").arg(file).arg("-I").arg(&include));
        row(&format!("{name}, as JSON"), || llvm(file, "--dump-json"), records)?;
    }
    Ok(())
}
