//! `opsmith shapes`

use crate::Toolkit;
use crate::program::Dialects;
use anyhow::Result;
use serde_json::{Map, Value, json};
use std::{io::Write, path::PathBuf};

/// Shows the inferred type of each tensor of a program
#[derive(clap::Args)]
#[command(after_help = "Example:\n  opsmith shapes model.pb --json")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    program: PathBuf,
    /// Prints the types as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let graph = self.dialects.read_nodes(toolkit, &self.program)?;
        graph.verify()?;
        let (facts, mut types) = (graph.infer_shapes(), Map::new());
        for value in graph.top_level().flat_map(|op| op.results()) {
            let (name, ty) = (graph.value_name(value)?, facts.ty(value)?);
            match self.json {
                true => drop(types.insert(name, json!({"dtype": ty.dtype(), "shape": ty.shape()}))),
                false => writeln!(out, "{name}  {ty}")?,
            }
        }
        if self.json {
            writeln!(out, "{}", Value::Object(types))?;
        }
        Ok(())
    }
}
