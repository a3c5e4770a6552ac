//! Running a graph that has islands or regions, by running what the passes make of it.

use crate::plan::Request;
use opsmith_ir::{Dyn, Graph, ValueId};
use opsmith_model::Result;

/// The graph that a session was given, if it runs another; or why it can run none.
pub(super) struct Original(Result<Option<Graph>>);

impl Original {
    /// Gives the graph to run.
    pub fn lower(graph: Graph) -> (Graph, Self) {
        match opsmith_passes::lower(&graph) {
            Ok(Some(lowered)) => (lowered, Self(Ok(Some(graph)))),
            unchanged => (graph, Self(unchanged)),
        }
    }

    /// Has a request name the values and ops of `lowered`. It may name those of either graph.
    pub fn translate(&self, mut request: Request, lowered: &Graph) -> Result<Request> {
        let Some(original) = self.0.as_ref().map_err(Clone::clone)? else { return Ok(request) };
        for value in request.feeds.iter_mut().map(|feed| &mut feed.0).chain(&mut request.fetches) {
            if let Ok(name) = original.value_name(innermost(original, *value)) {
                *value = lowered.value::<Dyn>(&name)?.id();
            }
        }
        for target in &mut request.targets {
            if let Ok(op) = original.op(*target) {
                *target = lowered.op_named(op.name())?.id();
            }
        }
        Ok(request)
    }
}

/// The value inside an island that is one of its results.
fn innermost(graph: &Graph, value: ValueId) -> ValueId {
    let inside = |&value: &ValueId| {
        let op = graph.producer(value).ok()?;
        op.results().zip(op.passed_out()).find(|it| it.0.id() == value).map(|it| *it.1)
    };
    std::iter::successors(Some(value), inside).last().unwrap_or(value)
}
