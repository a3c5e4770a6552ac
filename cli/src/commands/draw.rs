//! `opsmith draw`

use crate::Toolkit;
use crate::output::Output;
use crate::program::Dialects;
use anyhow::{Result, ensure};
use std::{io::Write, path::PathBuf};

/// Draws a program with its types and regions, in Graphviz's DOT language
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith draw model.pb -o model.dot\n  \
    opsmith draw model.pb | dot -Tsvg > model.svg")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    program: PathBuf,
    /// The file to write (.dot, .gv)
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let output = Output(self.output);
        let is_dot = output.suffix().is_none_or(|it| it == "dot" || it == "gv");
        ensure!(is_dot, "a picture is written as .dot; Graphviz's `dot` makes other formats of it");
        let (graph, _) = self.dialects.sparing(&output).read(toolkit, &self.program)?;
        output.write(graph.to_dot().as_bytes(), out)
    }
}
