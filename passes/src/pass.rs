//! What a pass is, and what it may use.

use opsmith_generated::tf;
use opsmith_ir::{Dyn, Glue, Graph, Op, Registry, Result, Rewriter, Tensor};

/// A transformation of a program.
pub trait Pass {
    /// Gives the transformed program.
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph>;
}

/// Runs an op on constants, for folding.
pub trait Evaluator {
    /// The results of `op` for these operands; `None` if it cannot run, or fails.
    fn evaluate(&self, op: Op<'_>, operands: &[Tensor]) -> Option<Vec<Tensor>>;
}

/// What passes know beside the program.
#[derive(Clone, Copy)]
pub struct PassContext<'a> {
    /// The ops that a pass may add.
    pub registry: &'a Registry,
    /// The tensors that the program is for, as `node` or `node:index`. They keep their names.
    pub fetches: &'a [String],
    /// Without one, only what inference knows is folded.
    pub evaluator: Option<&'a dyn Evaluator>,
}

impl<'a> PassContext<'a> {
    /// A context with no fetches and no evaluator.
    pub fn new(registry: &'a Registry) -> Self {
        Self { registry, fetches: &[], evaluator: None }
    }

    /// Starts to rewrite a program, in such a way that the fetched tensors keep their names.
    pub fn rewriter<'g>(&self, graph: &'g Graph) -> Result<Rewriter<'g>> {
        let mut rewriter = Rewriter::new(graph).with_glue(Glue {
            no_op: tf::NoOpView::DEF.get().clone(),
            identity: tf::IdentityView::DEF.get().clone(),
            identity_n: tf::IdentityNView::DEF.get().clone(),
        });
        for name in self.fetches {
            rewriter.keep(graph.producer(graph.value::<Dyn>(name)?)?.id());
        }
        Ok(rewriter)
    }
}
