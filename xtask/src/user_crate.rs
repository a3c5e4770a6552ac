//! A crate that depends on opsmith as a user's does, without the runtime.

use crate::tools;
use anyhow::Result;
use std::{fs, path::PathBuf, process::Command};

pub struct UserCrate {
    pub folder: PathBuf,
}

impl UserCrate {
    /// It is in edition 2021, as the tests already use generated code in 2024.
    pub fn new(name: &str) -> Result<Self> {
        let (folder, root) = (tools::scratch(name)?, tools::root());
        let manifest = format!(
            r#"package = {{ name = "{name}", edition = "2021" }}
               workspace = {{}}
               dependencies.opsmith = {{ path = {root:?}, default-features = false }}
               profile.dev.debug = "line-tables-only"
               lints.rust.missing_docs = "warn""#
        );
        fs::write(folder.join("Cargo.toml"), manifest)?;
        fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock"))?;
        fs::create_dir(folder.join("src"))?;
        Ok(Self { folder })
    }

    /// A cargo command in the crate, which shares what the repository has built.
    pub fn cargo(&self) -> Command {
        let mut cargo = tools::cargo();
        cargo.current_dir(&self.folder).env("CARGO_TARGET_DIR", tools::target());
        cargo
    }
}
