//! `opsmith opt`

use crate::program::Dialects;
use anyhow::{Context, Result};
use opsmith::ir::{Dyn, Format};
use std::path::PathBuf;

/// Verifies a program and writes it as a GraphDef or as MLIR text
#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsmith opt model.pb -o model.mlir")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt) or MLIR text (.mlir)
    program: PathBuf,
    /// A tensor that the output must have under this name
    #[arg(long = "fetch", value_name = "NAME")]
    fetches: Vec<String>,
    /// The file to write: .pb, .pbtxt or .mlir
    #[arg(short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let place = || self.output.display().to_string();
        let format = Format::of(&self.output).with_context(place)?;
        let graph = match self.fetches.is_empty() {
            true => self.dialects.read(&self.program)?,
            false => self.dialects.read_nodes(&self.program)?,
        };
        graph.verify()?;
        for name in &self.fetches {
            graph.value::<Dyn>(name)?;
        }
        opsmith_codegen::write_atomically(&self.output, &graph.encode(format)?).with_context(place)
    }
}
