//! `opsmith opt`

use crate::message::tell;
use crate::output::Output;
use crate::program::{Dialects, nodes};
use crate::{Toolkit, progress};
use anyhow::{Context, Result};
use opsmith::ir::{Dyn, Format};
use opsmith::passes::{self, PassContext, PassRegistry, Step};
use opsmith::{Cpu, Graph, Registry};
use std::{io::Write, mem::ManuallyDrop, path::PathBuf};

/// Runs passes on a program, and writes it as a GraphDef or as MLIR text
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  opsmith opt model.pb -o model.mlir\n  \
    opsmith opt model.pb --pass inline --pass canonicalize --fetch y -o small.pb\n  \
    opsmith opt f.mlir --pass 'func.func(cse,tf-simple-device-assignment{default-device=gpu})'\n  \
    opsmith opt --list-passes")]
pub struct Args {
    /// A GraphDef (.pb, .pbtxt), a SavedModel folder or MLIR text (.mlir)
    #[arg(required_unless_present = "list_passes")]
    program: Option<PathBuf>,
    /// A pass to run, as `name` or `name{option=value}`; or several, with commas between them
    #[arg(long = "pass", value_name = "NAME")]
    passes: Vec<String>,
    /// A tensor or op that the output must have under this name [default: each that no node reads]
    #[arg(long = "fetch", value_name = "NAME")]
    fetches: Vec<String>,
    /// The file to write: .pb, .pbtxt or .mlir [default: MLIR text on standard output]
    #[arg(short, long, alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Prints the program after each pass, on standard error
    #[arg(long)]
    print_ir_after_all: bool,
    /// Prints the time that each pass takes, on standard error
    #[arg(long)]
    timing: bool,
    /// Describes each pass and its options
    #[arg(long, exclusive = true)]
    list_passes: bool,
    #[command(flatten)]
    dialects: Dialects,
}

impl Args {
    pub fn run(self, toolkit: &Toolkit, out: &mut dyn Write) -> Result<()> {
        let known = PassRegistry::new();
        let Some(program) = &self.program else {
            return Ok(known.passes().try_for_each(|pass| writeln!(out, "{pass:#}"))?);
        };
        let format = match &self.output {
            Some(file) => Format::of(file).with_context(|| file.display().to_string())?,
            None => Format::Mlir,
        };
        let output = Output(self.output);
        let manager = known.pipeline(&self.passes.join(","))?;
        let (graph, registry) = self.dialects.sparing(&output).read(toolkit, program)?;
        if graph.entry_function().is_some() && !self.fetches.is_empty() {
            check_entry(&graph, &registry, &self.fetches)?;
        }
        let evaluator = toolkit.runtime(Cpu::default())?.evaluator();
        let context = PassContext {
            registry: &registry,
            fetches: &self.fetches,
            evaluator: Some(&evaluator),
        };
        let report = |Step { pass, graph, time }: Step<'_>| {
            if self.timing {
                tell(format_args!("{:10.3} ms  {}", time.as_secs_f64() * 1e3, pass.name));
            }
            if self.print_ir_after_all {
                tell(format_args!("// After {}\n{}", pass.name, graph.to_mlir()?));
            }
            Ok(())
        };
        let run = || manager.run_with(graph, &context, report);
        let is_quiet = !self.timing && !self.print_ir_after_all;
        let graph = if is_quiet { progress::during("running passes", run) } else { run() }?;
        let lowered = if format == Format::Mlir { None } else { passes::lower(&graph)? };
        // Freeing it op by op would only delay the end of the process.
        let graph = ManuallyDrop::new(lowered.unwrap_or(graph));
        output.write(&graph.encode(format)?, out)
    }
}

/// Checks that the nodes which an entry function stands for have these names.
fn check_entry(graph: &Graph, registry: &Registry, names: &[String]) -> Result<()> {
    let nodes = nodes(graph, registry)?;
    let nodes = nodes.as_ref().unwrap_or(graph);
    for name in names.iter().filter(|name| nodes.op_named(name).is_err()) {
        nodes.value::<Dyn>(name)?;
    }
    Ok(())
}
