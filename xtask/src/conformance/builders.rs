//! Generated Rust for whole dialects, judged by clippy, rustdoc and `mlir-opt`.

use crate::tools;
use crate::user_crate::UserCrate;
use anyhow::{Result, ensure};
use opsmith_codegen::generate::Config;
use opsmith_codegen::load::Sources;
use opsmith_codegen::ods;
use std::path::{Path, PathBuf};
use std::{fs, process::Command};

const MAX_LINES_AN_OP: f64 = 40.;

/// The builders of every upstream dialect compile with no warning, and build valid modules.
pub fn upstream() -> Result<()> {
    let user = UserCrate::new("upstream")?;
    let folder = &user.folder;

    let include = tools::llvm()?.join("include");
    let has_ops = |file: &PathBuf| {
        let include_dirs = std::slice::from_ref(&include);
        ods::read(file, include_dirs).is_ok_and(|ops| !ops.is_empty())
    };
    let files = tools::td_files(&include.join("mlir"))?.into_iter().filter(has_ops).collect();
    let sources = Sources { files, include_dirs: vec![include], dialect: None };
    let config = Config { kernels: None, ..Config::new(sources, folder.join("src/dialects")) };
    config.write()?;
    report_size(&config)?;

    fs::write(folder.join("src/lib.rs"), "//! MLIR's dialects.\n\npub mod dialects;\n")?;
    fs::write(folder.join("src/main.rs"), include_str!("builders/modules.rs.txt"))?;
    lint(|| user.cargo(), &[])?;
    let module = folder.join("module.mlir");
    tools::run(user.cargo().args(["run", "--quiet"]).stdout(fs::File::create(&module)?))?;
    judge(&module)
}

/// The builders of all TensorFlow's ops are short, and compile with no warning.
pub fn catalogue() -> Result<()> {
    let files =
        [tools::definition_files("ops")?, tools::definition_files("ops/catalogue")?].concat();
    let all = Sources { files, ..Sources::default() };
    report_size(&Config { kernels: None, ..Config::new(all, "") })?;
    lint(
        tools::cargo,
        &[
            "--package",
            "opsmith",
            "--package",
            "opsmith-catalogue",
            "--features",
            "opsmith/catalogue",
        ],
    )
}

fn lint(cargo: impl Fn() -> Command, selection: &[&str]) -> Result<()> {
    tools::run(cargo().args(["clippy", "--quiet"]).args(selection).args(["--", "-D", "warnings"]))?;
    let doc = ["doc", "--quiet", "--lib", "--no-deps"];
    tools::run(cargo().args(doc).args(selection).env("RUSTDOCFLAGS", "-D warnings"))?;
    println!("clippy and rustdoc have no warning");
    Ok(())
}

fn report_size(config: &Config) -> Result<()> {
    let (ops, files) = (config.sources.load()?.len(), config.files()?);
    let lines = files.iter().flat_map(|file| file.text.lines()).map(str::trim);
    let mean = lines.filter(|line| !line.is_empty() && !line.starts_with("//")).count() as f64
        / ops as f64;
    println!("{ops} ops, with {mean:.1} lines of code each");
    ensure!(mean <= MAX_LINES_AN_OP, "that is more than {MAX_LINES_AN_OP}");
    Ok(())
}

fn judge(module: &Path) -> Result<()> {
    let mut mlir_opt = Command::new(tools::llvm()?.join("bin/mlir-opt"));
    tools::run(mlir_opt.arg(module).arg("-o").arg(module.with_extension("judged.mlir")))?;
    println!("mlir-opt accepts the module that the builders made");
    Ok(())
}
