//! `opsmith doc`

use crate::Toolkit;
use crate::output::Output;
use crate::program::Reading;
use anyhow::{Result, bail, ensure};
use opsmith::{Cpu, Registry};
use opsmith_reference::Reference;
use std::{collections::HashSet, io::Write, path::PathBuf};

/// Writes a reference of ops, with their signatures, shapes and coverage
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith doc -o tensorflow.html\n  \
    opsmith doc ops/lab.td -o lab.md")]
pub struct Args {
    /// Files or folders of definitions [default: the built-in ops]
    files: Vec<PathBuf>,
    /// The file to write: .html to search in, or .md [default: Markdown, on standard output]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Args {
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let output = Output(self.output);
        let is_html = match output.suffix().as_deref() {
            Some("html") => true,
            Some("md") | None => false,
            Some(_) => bail!("a reference's name must end in .html or .md"),
        };
        let is_built_in = self.files.is_empty();
        let loaded = self.reading.define(self.files, &output)?;
        ensure!(is_built_in || !loaded.is_empty(), "the files define no op");
        let names: HashSet<_> = match is_built_in {
            true => toolkit.own_ops().collect(),
            false => loaded.iter().map(|op| op.full_name()).collect(),
        };
        // Bodies can call the built-in ops, unless those are what the files define.
        let registry = toolkit.registry(&loaded).or_else(|_| {
            let mut alone = Registry::default();
            alone.define_all(loaded.clone()).map(|()| alone)
        })?;
        let mut ops = registry.ops();
        ops.retain(|op| names.is_empty() || names.contains(op.full_name()));
        let reference = Reference::new(ops, &toolkit.runtime(Cpu::default())?);
        let text = if is_html { reference.to_html() } else { reference.to_markdown() };
        output.write(text.as_bytes(), out)
    }
}
