//! `ops/` to `generated/` and the runtime's kernel stubs.

use crate::tools;
use anyhow::{Result, ensure};
use opsmith_codegen::generate::Config;
use opsmith_syntax::{BUILT_IN_PATH, built_in_signatures};
use std::{fs, path::Path};

/// The folders that hold an `opsmith.yaml`: the built-in ops, and those that the tests use.
const PROJECTS: [&str; 2] = ["", "tests/fixtures"];

/// Brings the generated files up to date, or with `check` only says whether they are.
pub fn run(check: bool) -> Result<()> {
    std::env::set_current_dir(tools::root())?;
    let mut changes = Vec::new();
    for folder in PROJECTS {
        let config = Config::read(&Path::new(folder).join(Config::FILE))?;
        changes.extend(if check { config.check()? } else { config.write()? });
    }
    changes.iter().for_each(|change| eprintln!("{change}"));
    let is_current = write_signatures(check)? && changes.is_empty();
    ensure!(!check || is_current, "generated files are out of date; run `cargo xtask gen`");
    Ok(())
}

/// Tells the macro which built-in ops a body can call. Says whether it knew them already.
fn write_signatures(check: bool) -> Result<bool> {
    let ops = Config::read(Config::FILE.as_ref())?.sources.load()?;
    let text = built_in_signatures(ops.iter().map(|op| &op.def));
    let is_current = fs::read_to_string(BUILT_IN_PATH)? == text;
    if !is_current && !check {
        opsmith_codegen::write_atomically(BUILT_IN_PATH.as_ref(), text.as_bytes())?;
    }
    Ok(is_current)
}
