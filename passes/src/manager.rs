//! Running passes one after another.

use crate::{Pass, PassContext};
use opsmith_ir::{DeclaredPass, Graph, PassInfo, Result};
use opsmith_model::ensure;
use std::time::{Duration, Instant};

/// The dialects whose ops the built-in passes can add whatever the registry holds.
const BUILT_IN_DIALECTS: [&str; 4] = ["builtin", "func", "tf", "tf_executor"];

/// A list of passes. The program is verified before the first and after each.
#[derive(Default)]
pub struct PassManager {
    pub(crate) passes: Vec<(&'static PassInfo, Box<dyn Pass>)>,
}

/// A pass that has just run.
pub struct Step<'a> {
    /// What its definition says.
    pub pass: &'static PassInfo,
    /// What it gave, which has yet to be verified.
    pub graph: &'a Graph,
    /// How long it took.
    pub time: Duration,
}

impl PassManager {
    /// A manager with no passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pass at the end.
    pub fn then<P: DeclaredPass + Pass + 'static>(mut self, pass: P) -> Self {
        self.passes.push((P::INFO, Box::new(pass)));
        self
    }

    /// Runs the passes.
    pub fn run(&self, graph: Graph, context: &PassContext<'_>) -> Result<Graph> {
        self.run_with(graph, context, |_| Ok(()))
    }

    /// Runs the passes, and shows `observe` the program after each.
    pub fn run_with(
        &self,
        mut graph: Graph,
        context: &PassContext<'_>,
        mut observe: impl FnMut(Step<'_>) -> Result<()>,
    ) -> Result<Graph> {
        for (PassInfo { name, dialects, .. }, _) in &self.passes {
            for dialect in *dialects {
                let is_there =
                    BUILT_IN_DIALECTS.contains(dialect) || context.registry.has_dialect(dialect);
                ensure!(is_there, "pass `{name}` needs the dialect `{dialect}`; load its ops");
            }
        }
        graph.verify()?;
        // What nothing reads at the start is an output. What a pass leaves unread is not.
        let fetched = context.fetched(&graph)?.into_iter().map(|op| op.name().into());
        let fetches = &[context.fetches.to_vec(), fetched.collect()].concat();
        let context = PassContext { fetches, ..*context };
        for &(info, ref pass) in &self.passes {
            let (start, name) = (Instant::now(), info.name);
            graph = pass
                .run(&graph, &context)
                .map_err(|it| it.within(format_args!("pass `{name}`")))?;
            observe(Step { pass: info, graph: &graph, time: start.elapsed() })?;
            graph.verify().map_err(|it| it.within(format_args!("after pass `{name}`")))?;
        }
        Ok(graph)
    }
}
