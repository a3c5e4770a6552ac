//! Which ops a program needs.

use crate::pass::is_declaration;
use opsmith_ir::{Op, OpId, Rewriter};
use opsmith_model::Trait;
use rustc_hash::FxHashMap;

/// The ops that are needed.
pub(crate) struct Live(Vec<bool>);

impl Live {
    /// Fetches, placeholders, declarations and ops that are `pinned` are needed, and so is all
    /// that a needed op reads, waits for or is inside. A region of a needed op needs its
    /// terminators, and the ops that are `held`.
    pub fn new<'a>(
        rewriter: &Rewriter<'a>,
        pinned: impl Fn(Op<'a>) -> bool,
        held: impl Fn(Op<'a>) -> bool,
    ) -> Self {
        let graph = rewriter.source();
        let is_root = |&op: &Op<'a>| {
            rewriter.is_kept(op) || op.has(Trait::Placeholder) || is_declaration(op) || pinned(op)
        };
        let sinks =
            graph.ops().filter(|op| op.is_executor() && op.op_name() == "NextIteration.Sink");
        let source = |sink: Op<'a>| graph.producer(*sink.operands().first()?).ok().map(Op::id);
        let sinks: FxHashMap<OpId, _> =
            sinks.filter_map(|sink| Some((source(sink)?, sink))).collect();
        let (mut live, mut pending) = (vec![false; graph.ops().len()], Vec::new());
        for root in graph.ops().filter(is_root) {
            pending.push(root);
            while let Some(op) = pending.pop() {
                if std::mem::replace(&mut live[op.id().index()], true) {
                    continue;
                }
                pending.extend(op.operands().iter().filter_map(|&it| graph.producer(it).ok()));
                pending.extend(op.controls().iter().filter_map(|&id| graph.op(id).ok()));
                pending.extend(op.holder().into_iter().chain(sinks.get(&op.id()).copied()));
                for block in op.held().flat_map(|region| region.blocks()) {
                    pending
                        .extend(block.ops().filter(|&it| held(it)).chain(block.ops().next_back()));
                }
            }
        }
        Self(live)
    }

    /// The ops that have effects, or whose results are needed.
    pub fn by_effects(rewriter: &Rewriter<'_>) -> Self {
        Self::new(rewriter, Op::has_own_effects, |_| false)
    }

    /// As [`Live::new`], where only the nodes of a graph can be left out.
    pub fn by_edges<'a>(rewriter: &Rewriter<'a>, pinned: impl Fn(Op<'a>) -> bool) -> Self {
        Self::new(rewriter, pinned, |op| !op.is_in_dataflow())
    }

    pub fn contains(&self, op: Op<'_>) -> bool {
        self.0[op.id().index()]
    }
}
