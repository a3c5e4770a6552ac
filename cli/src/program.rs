//! The options of the subcommands that read definitions or a program.

use crate::output::Output;
use crate::{Toolkit, progress};
use anyhow::Result;
use opsmith::ir::Definition;
use opsmith::model::OpDef;
use opsmith::{Graph, Registry, SavedModel, passes};
use opsmith_codegen::load::Sources;
use std::path::{Path, PathBuf};

/// How to read files of definitions.
#[derive(clap::Args)]
pub struct Reading {
    /// Adds a folder for TableGen and C++ includes
    #[arg(short = 'I', value_name = "DIR")]
    pub include_dirs: Vec<PathBuf>,
    /// The dialect of ops whose file names none [default: tf]
    #[arg(long, value_name = "NAME")]
    pub dialect: Option<String>,
}

impl Reading {
    /// All that these files and folders define. `output` must be no file that they lead to.
    pub fn load(self, paths: Vec<PathBuf>, output: &Output) -> Result<Vec<OpDef>> {
        let Self { include_dirs, dialect } = self;
        let sources = Sources { include_dirs, dialect, ..Sources::listed(paths)? };
        let all = progress::during("reading definitions", || sources.load_all())?;
        output.spare(&all.files)?;
        Ok(all.ops.into_iter().map(|op| op.def).collect())
    }

    /// Like [`Reading::load`], ready for a registry.
    pub fn define(self, paths: Vec<PathBuf>, output: &Output) -> Result<Vec<Definition>> {
        let defs = self.load(paths, output)?.into_iter();
        Ok(defs.map(|def| Definition::new(def, None)).collect::<Result<_, _>>()?)
    }
}

/// How to read a program.
#[derive(clap::Args)]
pub struct Dialects {
    /// The signature of a SavedModel [default: serving_default]
    #[arg(long, value_name = "NAME")]
    signature: Option<String>,
    /// Loads more op definitions
    #[arg(long = "ops", value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[arg(skip)]
    output: Output,
}

impl Dialects {
    /// Makes reading fail if it comes to the file that is to be written.
    pub fn sparing(self, output: &Output) -> Self {
        Self { output: output.clone(), ..self }
    }

    /// The toolkit's ops, and those of `--ops`.
    pub fn registry(self, toolkit: &Toolkit) -> Result<Registry> {
        toolkit.registry(&self.reading.define(self.files, &self.output)?)
    }

    /// The program as its file has it, and the ops that it may use.
    pub fn read(mut self, toolkit: &Toolkit, program: &Path) -> Result<(Graph, Registry)> {
        self.output.spare([program])?;
        let (signature, registry) = (self.signature.take(), self.registry(toolkit)?);
        let read = || match signature {
            Some(signature) => SavedModel::open(program)?.load(&signature, &registry),
            None => Graph::read(program, &registry),
        };
        Ok((progress::during(format_args!("reading {}", program.display()), read)?, registry))
    }

    /// The program as named nodes: those of its entry function, if it has nothing but functions.
    pub fn read_nodes(self, toolkit: &Toolkit, program: &Path) -> Result<Graph> {
        let (graph, registry) = self.read(toolkit, program)?;
        Ok(nodes(&graph, &registry)?.unwrap_or(graph))
    }
}

/// A program as named nodes, with no islands or regions; `None` if it is so already.
pub fn nodes(graph: &Graph, registry: &Registry) -> Result<Option<Graph>> {
    let lowered = passes::lower(graph)?;
    let flat = lowered.as_ref().unwrap_or(graph);
    if flat.entry_function().is_none() && !flat.top_level().any(|op| op.is_executor()) {
        return Ok(lowered);
    }
    graph.verify()?;
    Ok(Some(Graph::from_graph_def(flat.to_graph_def()?, registry)?))
}
