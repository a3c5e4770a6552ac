//! The options of the subcommands that read definitions or a program.

use crate::{Toolkit, progress};
use anyhow::Result;
use opsmith::ir::Definition;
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
    pub fn sources(self, files: Vec<PathBuf>) -> Sources {
        Sources { files, include_dirs: self.include_dirs, dialect: self.dialect }
    }

    pub fn load(self, files: Vec<PathBuf>) -> Result<Vec<Definition>> {
        let ops = progress::during("reading definitions", || self.sources(files).load())?;
        Ok(ops.into_iter().map(|op| Definition::new(op.def, None)).collect::<Result<_, _>>()?)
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
}

impl Dialects {
    /// The toolkit's ops, and those of `--ops`.
    pub fn registry(self, toolkit: &Toolkit) -> Result<Registry> {
        toolkit.registry(&self.reading.load(self.files)?)
    }

    /// The files that reading `program` reads.
    pub fn inputs(&self, program: &Path) -> Vec<PathBuf> {
        [&self.files[..], &[program.into()]].concat()
    }

    /// The program as its file has it, and the ops that it may use.
    pub fn read(mut self, toolkit: &Toolkit, program: &Path) -> Result<(Graph, Registry)> {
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
