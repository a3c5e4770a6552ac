//! The passes, judged by TensorFlow; and the definitions of MLIR's own passes.

use crate::tools;
use anyhow::{Result, ensure};
use opsmith_codegen::{generate::Config, load::Sources};
use std::fs;

/// After each pass and the usual pipelines, TensorFlow verifies our text and runs our GraphDef.
pub fn tensorflow() -> Result<()> {
    let (opsmith, folder) = (tools::opsmith()?, tools::scratch("passes")?);
    tools::run(tools::peer_script("passes.py")?.args([opsmith, folder]))
}

/// Each of MLIR's files of passes gives Rust, for the passes and options that `mlir-tblgen` lists.
pub fn upstream() -> Result<()> {
    let (folder, include) = (tools::scratch("upstream-passes")?, tools::llvm()?.join("include"));
    let (mut files, mut passes, mut options) = (0, 0, 0);
    for file in tools::td_files(&include.join("mlir"))? {
        if !fs::read_to_string(&file)?.contains("mlir/Pass/PassBase.td") {
            continue;
        }
        let listing = tools::tblgen("mlir-tblgen", &file)?.arg("--gen-pass-decls").output()?.stdout;
        let listing = String::from_utf8(listing)?;
        let sources = Sources {
            files: vec![file.clone()],
            include_dirs: vec![include.clone()],
            dialect: None,
        };
        let found = sources.load_all()?.passes;
        let is_listed = |name: &str| listing.contains(&format!("\"{name}\""));
        for (pass, _) in &found {
            let mut names = pass.options.iter().map(|option| &option.name).chain([&pass.name]);
            ensure!(names.all(|name| is_listed(name)), "mlir-tblgen differs on `{}`", pass.name);
            options += pass.options.len();
        }
        let wanted = listing.matches("::llvm::StringRef getArgument() const").count();
        ensure!(found.len() == wanted, "{} has {wanted} passes", file.display());
        if !found.is_empty() {
            Config::new(sources, folder.join(files.to_string())).write()?;
        }
        (files, passes) = (files + 1, passes + found.len());
    }
    println!("{passes} passes with {options} options, from {files} files, give Rust");
    Ok(())
}
