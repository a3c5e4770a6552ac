//! `opsmith verify`

use crate::program::Dialects;
use anyhow::{Result, ensure};
use opsmith::ir::{Finding, Severity};
use opsmith::model::words::count;
use serde_json::json;
use std::{io::Write, mem::ManuallyDrop, path::PathBuf};

/// Reports every fault of a program
#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsmith verify model.pb --ops my_ops.cc")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    program: PathBuf,
    /// Fails on constraints that could not be checked, too
    #[arg(long)]
    strict: bool,
    /// Prints the findings as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        // The process is about to end, which frees a large graph far sooner than dropping it.
        let findings = ManuallyDrop::new(self.dialects.read(&self.program)?).findings();
        if self.json {
            let entry = |it: &Finding| json!({"severity": it.severity.to_string(), "line": it.line, "message": it.message});
            writeln!(out, "{:#}", findings.iter().map(entry).collect::<serde_json::Value>())?;
        } else {
            findings
                .iter()
                .for_each(|finding| eprintln!("{}: {}", finding.severity, finding.message));
        }
        let fails = |it: &&Finding| {
            it.severity == Severity::Error || (self.strict && it.severity == Severity::Unchecked)
        };
        let faults = findings.iter().filter(fails).count();
        ensure!(faults == 0, "{} has {}", self.program.display(), count(faults, "fault"));
        Ok(())
    }
}
