//! `ops/` to `generated/` and the runtime's kernel stubs.

use crate::tools;
use anyhow::{Result, ensure};
use opsmith_codegen::generate::Config;

/// Brings the generated files up to date, or with `check` only says whether they are.
pub fn run(check: bool) -> Result<()> {
    std::env::set_current_dir(tools::root())?;
    let config = Config::read(Config::FILE.as_ref())?;
    let changes = if check { config.check()? } else { config.write()? };
    changes.iter().for_each(|change| eprintln!("{change}"));
    ensure!(!check || changes.is_empty(), "generated files are out of date; run `cargo xtask gen`");
    Ok(())
}
