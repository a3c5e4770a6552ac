//! `ops/` to `generated/` and the runtime's kernel stubs.

use crate::tools;
use anyhow::{Result, ensure};
use opsmith_codegen::generate::Config;
use std::path::Path;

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
    ensure!(!check || changes.is_empty(), "generated files are out of date; run `cargo xtask gen`");
    Ok(())
}
