//! `opsmith new`

use crate::message::tell;
use anyhow::Result;
use opsmith_codegen::scaffold::{self, Origin};
use std::path::PathBuf;

/// Makes a crate with working ops, a kernel, `cargo xtask gen` and tests
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  opsmith new my_ops --git URL\n  opsmith new my_ops --path ../opsmith"
)]
pub struct Args {
    /// The new folder, which names the crate and its dialect
    name: PathBuf,
    /// Takes opsmith from a git repository, by its URL or its folder
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Takes opsmith from a checkout
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let origin = self.git.map(Origin::Git).or(self.path.map(Origin::Path));
        scaffold::create(&self.name, &origin.unwrap_or(Origin::Registry))?;
        tell(format_args!("made {0}; next: cd {0} && cargo test", self.name.display()));
        Ok(())
    }
}
