//! What a pass is.

use crate::PassContext;
use opsmith_ir::{Block, Builtin, Graph, Op, Result, Rewriter, Visitor};

/// A transformation of a program.
pub trait Pass {
    /// Gives the transformed program.
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph>;
}

/// A [`Pass`] that transforms each function by itself, in every module.
pub trait FunctionPass {
    /// Adds what a body becomes to the rewriter, which has the function's copy open.
    fn run_on<'a>(&self, body: Body<'a>, rewriter: &mut Rewriter<'a>) -> Result<()>;
}

/// What a [`FunctionPass`] transforms.
#[derive(Clone, Copy)]
pub enum Body<'a> {
    /// A block of a function.
    Block(Block<'a>),
    /// The nodes at the top level of a graph, which MLIR text has as the function `main`.
    Nodes(&'a Graph),
}

impl<'a> Body<'a> {
    /// The ops, in order.
    pub fn ops(self) -> Vec<Op<'a>> {
        match self {
            Self::Block(block) => block.ops().collect(),
            Self::Nodes(graph) => graph.top_level().filter(|&op| !is_declaration(op)).collect(),
        }
    }

    /// Has a visitor decide about each op.
    pub fn visit(self, rewriter: &mut Rewriter<'a>, visitor: &mut impl Visitor<'a>) -> Result<()> {
        match self {
            Self::Block(block) => visitor.block(rewriter, block),
            Self::Nodes(_) => self.ops().into_iter().try_for_each(|op| rewriter.visit(op, visitor)),
        }
    }
}

/// Whether an op is a function, a module or the like, and no step of a computation.
pub(crate) fn is_declaration(op: Op<'_>) -> bool {
    let is_named = op.symbol().is_some() || op.builtin() == Some(Builtin::Module);
    is_named && op.operands().is_empty() && op.results().len() == 0
}

impl<P: FunctionPass> Pass for P {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        let mut rewriter = context.rewriter(graph)?;
        for op in graph.top_level().filter(|&op| is_declaration(op)) {
            rewriter.visit(op, &mut Nested(self))?;
        }
        if !graph.top_level().all(is_declaration) {
            self.run_on(Body::Nodes(graph), &mut rewriter)?;
        }
        rewriter.finish()
    }
}

struct Nested<'p, P>(&'p P);

impl<'a, P: FunctionPass> Visitor<'a> for Nested<'_, P> {
    fn op(&mut self, _: &mut Rewriter<'a>, _: Op<'a>) -> Result<bool> {
        Ok(false)
    }

    fn block(&mut self, rewriter: &mut Rewriter<'a>, block: Block<'a>) -> Result<()> {
        match block.region().holder().and_then(Op::builtin) {
            Some(Builtin::Function) => self.0.run_on(Body::Block(block), rewriter),
            _ => block.ops().try_for_each(|op| rewriter.visit(op, self)),
        }
    }
}
