//! `opsmith grad`

use crate::message::tell;
use crate::output::Output;
use crate::program::Dialects;
use crate::{Toolkit, progress};
use anyhow::{Context, Result};
use opsmith::ir::Format;
use opsmith::{Dyn, gradients, tf};
use std::{collections::HashSet, io::Write, path::PathBuf};

/// Adds the gradient of the sum of a tensor to a program, as nodes named `grad/<wrt>`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsmith grad model.pb --of loss --wrt w b -o training.pb\n  \
    opsmith run training.pb --feed x=x.npy --fetch grad/w --fetch grad/b")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    program: PathBuf,
    /// The tensor whose sum is differentiated
    #[arg(long, value_name = "NAME")]
    of: String,
    /// A tensor, or the handle of a variable, to differentiate it for
    #[arg(long, value_name = "NAME", required = true, num_args = 1..)]
    wrt: Vec<String>,
    /// The file to write: .pb, .pbtxt or .mlir
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(mut self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let format = Format::of(&self.output).with_context(|| self.output.display().to_string())?;
        let output = Output(Some(self.output));
        let mut graph = self.dialects.sparing(&output).read_nodes(toolkit, &self.program)?;
        graph.verify()?;
        let mut seen = HashSet::new();
        self.wrt.retain(|name| seen.insert(node_name(name)));
        let of = graph.output::<Dyn>(&self.of)?;
        let wrt =
            self.wrt.iter().map(|name| graph.input::<Dyn>(name)).collect::<Result<Vec<_>, _>>()?;
        let built = progress::during("differentiating", || gradients(&mut graph, of, wrt))?;
        for (name, gradient) in self.wrt.iter().zip(built) {
            let name = node_name(name);
            if let Some(moved) = graph.vacate(&name) {
                tell(format_args!("note: the earlier `{name}` is now `{moved}`"));
            }
            tf::identity(gradient).build(&mut graph.named(name))?;
        }
        output.write(&graph.encode(format)?, out)
    }
}

/// No node's name can hold the colon of `node:index`.
fn node_name(tensor: &str) -> String {
    format!("grad/{}", tensor.strip_suffix(":0").unwrap_or(tensor).replace(':', "_"))
}
