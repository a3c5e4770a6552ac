//! `opsmith ops`

use crate::Toolkit;
use crate::program::Dialects;
use anyhow::Result;
use opsmith::ir::Definition;
use opsmith::model::{ArgDef, words::commas};
use opsmith::passes::Gradients;
use opsmith::{Cpu, Error, Runtime};
use std::{io::Write, path::PathBuf};

/// Lists each op with its shape rule, kernels and gradient; for a program, all that it lacks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith ops\n  opsmith ops model.pb")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    program: Option<PathBuf>,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let runtime = toolkit.runtime(Cpu::default())?;
        let Some(program) = self.program else {
            let registry = self.dialects.registry(toolkit)?;
            return registry.ops().into_iter().try_for_each(|def| describe(out, &runtime, def));
        };
        let graph = self.dialects.read_nodes(toolkit, &program)?;
        match Error::all(runtime.lacks(graph.ops())) {
            Some(lacks) => Err(lacks.into()),
            None => Ok(writeln!(out, "all {} nodes can run", graph.ops().len())?),
        }
    }
}

fn describe(out: &mut dyn Write, runtime: &Runtime, def: &Definition) -> Result<()> {
    let shape = |output: &ArgDef| match &output.shape {
        Some(shape) => shape.to_string(),
        None if def.composite.is_some() => "from the body".into(),
        None if def.states_shape_of(output) => "computed".into(),
        None => "unknown".into(),
    };
    writeln!(out, "{}", def.full_name())?;
    for output in &def.outputs {
        writeln!(out, "  shape of {}: {}", output.name, shape(output))?;
    }
    let coverage = runtime.coverage(def);
    writeln!(out, "  runs: {coverage}")?;
    if !coverage.runs.is_empty() && !coverage.is_complete() {
        writeln!(out, "  no kernel: {}", commas(&coverage.lacks))?;
    }
    let gradient = Gradients::default().describe(def);
    Ok(writeln!(out, "  gradient: {}", gradient.as_deref().unwrap_or("missing"))?)
}
