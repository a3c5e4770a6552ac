//! The options of every subcommand that reads a program.

use anyhow::Result;
use opsmith::ir::Definition;
use opsmith::{Graph, Registry, SavedModel, passes, tf, tf_executor};
use opsmith_codegen::load::Sources;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Dialects {
    /// The signature of a SavedModel [default: serving_default]
    #[arg(long, value_name = "NAME")]
    signature: Option<String>,
    /// Loads more op definitions
    #[arg(long = "ops", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Adds a folder for TableGen and C++ includes
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

impl Dialects {
    /// The built-in ops, and those of `--ops`.
    pub fn registry(self) -> Result<Registry> {
        let mut registry = built_in()?;
        let sources = Sources { files: self.files, include_dirs: self.include_dirs, dialect: None };
        let loaded = sources.load()?.into_iter().map(|op| Definition::new(op.def, None));
        registry.define_all(loaded.collect::<Result<Vec<_>, _>>()?)?;
        Ok(registry)
    }

    /// The program as its file has it.
    pub fn read(self, program: &Path) -> Result<Graph> {
        self.read_with_registry(program).map(|(graph, _)| graph)
    }

    /// The files that reading `program` reads.
    pub fn inputs(&self, program: &Path) -> Vec<PathBuf> {
        [&self.files[..], &[program.into()]].concat()
    }

    pub fn read_with_registry(mut self, program: &Path) -> Result<(Graph, Registry)> {
        let (signature, registry) = (self.signature.take(), self.registry()?);
        let graph = match signature {
            Some(signature) => SavedModel::open(program)?.load(&signature, &registry)?,
            None => Graph::read(program, &registry)?,
        };
        Ok((graph, registry))
    }

    /// The program as named nodes: those of its entry function, if it has nothing but functions.
    pub fn read_nodes(self, program: &Path) -> Result<Graph> {
        let (graph, registry) = self.read_with_registry(program)?;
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

/// The ops that every subcommand knows.
pub fn built_in() -> Result<Registry> {
    Ok(Registry::of(&[&tf::DIALECT, &tf::CATALOGUE, &tf_executor::DIALECT])?)
}
