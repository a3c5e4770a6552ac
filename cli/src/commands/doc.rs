//! `opsmith doc`

use crate::output::Output;
use crate::program::built_in;
use anyhow::{Result, bail};
use opsmith::ir::Definition;
use opsmith::{Registry, Runtime};
use opsmith_codegen::load::Sources;
use opsmith_reference::Reference;
use std::{io::Write, path::PathBuf};

/// Writes a reference of ops, with their signatures, shapes and coverage
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith doc -o tensorflow.html\n  \
    opsmith doc ops/lab.td -o lab.md")]
pub struct Args {
    /// Files of definitions [default: the built-in ops]
    files: Vec<PathBuf>,
    /// The file to write: .html to search in, or .md [default: Markdown, on standard output]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Adds a folder for TableGen and C++ includes
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut dyn Write) -> Result<()> {
        let output = Output::new(self.output, &self.files)?;
        let is_html = match output.suffix() {
            Some("html") => true,
            Some("md") | None => false,
            Some(_) => bail!("a reference's name must end in .html or .md"),
        };
        let sources = Sources { files: self.files, include_dirs: self.include_dirs, dialect: None };
        let loaded = sources.load()?.into_iter().map(|op| Definition::new(op.def, None));
        let loaded = loaded.collect::<Result<Vec<_>, _>>()?;
        // Bodies can call the built-in ops, unless those are what the files define.
        let mut registry = built_in()?;
        if loaded.iter().any(|op| registry.get(op.full_name()).is_some()) {
            registry = Registry::default();
        }
        registry.define_all(loaded.clone())?;
        let ops = match sources.files.is_empty() {
            true => registry.ops(),
            false => loaded.iter().filter_map(|op| registry.get(op.full_name())).collect(),
        };
        let reference = Reference::new(ops, &Runtime::new());
        let text = if is_html { reference.to_html() } else { reference.to_markdown() };
        output.write(text.as_bytes(), out)
    }
}
