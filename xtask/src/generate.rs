//! `ops/` to `generated/` and the runtime's kernel stubs.

use crate::tools;
use anyhow::{Result, ensure};
use opsmith_codegen::generate::Config;
use opsmith_syntax::{BUILT_IN_PATH, Located, built_in_signatures};
use std::{fs, path::Path};

/// Brings the generated files up to date, or with `check` only says whether they are.
pub fn run(check: bool) -> Result<()> {
    std::env::set_current_dir(tools::root())?;
    let generate = |folder: &str| Config::read(&Path::new(folder).join(Config::FILE))?.run(check);
    write_signatures(&generate("")?, check)?;
    for folder in ["tests/fixtures", "examples/custom_model", "examples/tutorial"] {
        generate(folder)?;
    }
    Ok(())
}

/// Tells the macro which built-in ops a body can call.
fn write_signatures(ops: &[Located], check: bool) -> Result<()> {
    let text = built_in_signatures(ops.iter().map(|op| &op.def));
    if fs::read_to_string(BUILT_IN_PATH)? != text {
        ensure!(!check, "{BUILT_IN_PATH} is out of date; run `cargo xtask gen`");
        opsmith_codegen::write_atomically(BUILT_IN_PATH.as_ref(), text.as_bytes())?;
    }
    Ok(())
}
