//! What passes know beside the program.

use crate::pass::is_declaration;
use opsmith_generated::tf;
use opsmith_ir::{Call, Dyn, Glue, Graph, Op, Registry, Result, Rewriter, Tensor};
use rustc_hash::FxHashSet;

/// Runs an op on constants, for folding.
pub trait Evaluator {
    /// The results; `None` if the op cannot run, or fails.
    fn evaluate(&self, call: Call<Tensor>) -> Option<Vec<Tensor>>;
}

/// What passes know beside the program.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    /// The ops that a pass may add.
    pub registry: &'a Registry,
    /// The tensors and ops that the program is for, as `node` or `node:index`. They keep their
    /// names. With none, it is for its signature's outputs, or else the nodes that nothing reads.
    pub fetches: &'a [String],
    /// Without one, only what inference knows is folded.
    pub evaluator: Option<&'a dyn Evaluator>,
}

impl<'a> PassContext<'a> {
    /// A context with no fetches and no evaluator.
    pub fn new(registry: &'a Registry) -> Self {
        Self { registry, fetches: &[], evaluator: None }
    }

    /// Starts to rewrite a program, in such a way that the fetches keep their names.
    pub fn rewriter<'g>(&self, graph: &'g Graph) -> Result<Rewriter<'g>> {
        let mut rewriter = Rewriter::new(graph).with_glue(Glue {
            identity: tf::IdentityView::DEF.get().clone(),
            identity_n: tf::IdentityNView::DEF.get().clone(),
        });
        self.fetched(graph)?.into_iter().for_each(|op| rewriter.keep(op.id()));
        Ok(rewriter)
    }

    /// The ops that the fetches name. The results of an entry function need none.
    pub(crate) fn fetched<'g>(&self, graph: &'g Graph) -> Result<Vec<Op<'g>>> {
        if let Some(entry) = graph.entry_function() {
            let node = |name: &'a String| name.split(':').next().unwrap_or(name);
            let names: FxHashSet<_> = self.fetches.iter().map(node).collect();
            let is_inside = |op: &Op| outwards(*op).any(|it| it.id() == entry.id());
            return Ok(graph
                .ops()
                .filter(|op| names.contains(op.name()))
                .filter(is_inside)
                .collect());
        }
        let keys: Vec<_> = graph.output_keys().collect();
        let producer = |name| graph.producer(graph.output::<Dyn>(name)?);
        match self.fetches {
            [] if keys.is_empty() => Ok(unread(graph)),
            [] => keys.into_iter().map(producer).collect(),
            names => {
                let op = |name| producer(name).or_else(|error| graph.op_named(name).or(Err(error)));
                names.iter().map(|name| op(name)).collect()
            }
        }
    }
}

/// An op, the op that holds it, and so on.
pub(crate) fn outwards(op: Op<'_>) -> impl Iterator<Item = Op<'_>> {
    std::iter::successors(Some(op), |op| op.holder())
}

/// The nodes, also those in islands, that no op reads or waits for.
fn unread(graph: &Graph) -> Vec<Op<'_>> {
    if graph.top_level().all(is_declaration) {
        return Vec::new();
    }
    let (mut is_read, mut is_awaited) =
        (vec![false; graph.value_count()], vec![false; graph.ops().len()]);
    let passes_out = |op: Op| op.is_executor() && !op.routes_values();
    for op in graph.ops().filter(|&op| !passes_out(op)) {
        op.operands().iter().for_each(|it| is_read[it.index()] = true);
    }
    let mut found = Vec::new();
    for op in graph.ops().rev() {
        op.controls().iter().for_each(|it| is_awaited[it.index()] = true);
        for (result, passed) in op.results().zip(op.passed_out()) {
            is_read[passed.index()] |= is_read[result.id().index()];
        }
        let is_used =
            is_awaited[op.id().index()] || op.results().any(|it| is_read[it.id().index()]);
        if !is_used
            && !passes_out(op)
            && !is_declaration(op)
            && outwards(op).skip(1).all(passes_out)
        {
            found.push(op);
        }
    }
    found.reverse();
    found
}
