//! Running passes one after another.

use crate::{Pass, PassContext, PassRegistry};
use opsmith_ir::{DeclaredPass, Graph, PassInfo, Result};
use opsmith_model::ensure;
use std::time::{Duration, Instant};
use std::{panic, thread};

/// The dialects whose ops the built-in passes can add whatever the registry holds.
const BUILT_IN_DIALECTS: [&str; 4] = ["builtin", "func", "tf", "tf_executor"];

/// From this size on, a built-in pass starts while the result of the last is still being verified.
/// A user's pass is promised a valid program, and may give an invalid one.
const MIN_OVERLAPPED_OPS: usize = 1000;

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
        let may_overlap = graph.ops().len() >= MIN_OVERLAPPED_OPS
            && thread::available_parallelism().is_ok_and(|it| it.get() > 1)
            && self.are_all_built_in();
        let mut maker = None;
        for &(info, ref pass) in &self.passes {
            let run = || {
                let (start, made) = (Instant::now(), pass.run(&graph, &context));
                let made = made.map_err(|it| it.within(format_args!("pass `{}`", info.name)));
                made.map(|made| (made, start.elapsed()))
            };
            let (made, time) = match may_overlap {
                true => beside(|| verify(&graph, maker), run),
                false => verify(&graph, maker).and_then(|()| run()),
            }?;
            (graph, maker) = (made, Some(info));
            observe(Step { pass: info, graph: &graph, time })?;
        }
        verify(&graph, maker).map(|()| graph)
    }

    fn are_all_built_in(&self) -> bool {
        let built_in = PassRegistry::new();
        self.passes.iter().all(|&(info, _)| built_in.passes().any(|it| it == info))
    }
}

/// Verifies what a pass has made, if one has run.
fn verify(graph: &Graph, maker: Option<&PassInfo>) -> Result<()> {
    let Some(PassInfo { name, .. }) = maker else { return Ok(()) };
    graph.verify().map_err(|it| it.within(format_args!("after pass `{name}`")))
}

/// What `run` gives, unless `check` fails, which another thread does meanwhile.
fn beside<T>(
    check: impl FnOnce() -> Result<()> + Send,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    thread::scope(|scope| {
        let (checked, made) = (scope.spawn(check), run());
        checked.join().unwrap_or_else(|panic| panic::resume_unwind(panic)).and(made)
    })
}
