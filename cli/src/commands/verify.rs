//! `opsmith verify`

use crate::message::tell;
use crate::program::Dialects;
use crate::{Toolkit, progress};
use anyhow::{Result, ensure};
use opsmith::ir::{Finding, Severity};
use opsmith::model::words::count;
use serde_json::json;
use std::{io::Write, mem::ManuallyDrop, path::PathBuf};

/// Reports every fault of a program
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith verify model.pb --ops my_ops.cc\n  \
    opsmith verify kernel.mlir --ops dialect.td -I include --strict")]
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
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        // The process is about to end, which frees a large graph far sooner than dropping it.
        let graph = ManuallyDrop::new(self.dialects.read(toolkit, &self.program)?.0);
        let findings = progress::during("verifying", || graph.findings());
        if self.json {
            let entry = |Finding { severity, line, message, .. }: &Finding| json!({"severity": severity.to_string(), "line": line, "message": message});
            writeln!(out, "{:#}", findings.iter().map(entry).collect::<serde_json::Value>())?;
        } else {
            findings.iter().for_each(|finding| {
                tell(format_args!("{}: {}", finding.severity, finding.message))
            });
        }
        let fails = |it: &&Finding| {
            it.severity == Severity::Error || (self.strict && it.severity == Severity::Unchecked)
        };
        let faults = findings.iter().filter(fails).count();
        ensure!(faults == 0, "{} has {}", self.program.display(), count(faults, "fault"));
        Ok(())
    }
}
