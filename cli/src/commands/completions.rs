//! `opsmith completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use std::io::Write;

/// Prints the script that completes commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(opsmith completions bash)")]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        // The generator would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Command::command(), "opsmith", &mut script);
        Ok(out.write_all(&script)?)
    }
}
