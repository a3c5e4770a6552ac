//! Keeping the order of effects where only edges give it.

use super::Rewriter;
use crate::graph::{Op, OpId, ValueId};
use crate::{Context, Definition};
use opsmith_model::{OpDef, Result};
use std::sync::LazyLock;

/// The most ops that stand for one in an edge. A `NoOp` joins more, so that edges do not multiply.
const MAX_UNJOINED: usize = 8;

static NO_OP: LazyLock<Definition> = LazyLock::new(|| {
    Definition::new(OpDef::new("tf", "NoOp"), None).expect("an op with no parts is valid")
});

/// Whether an op may start before all its operands are there, and give results before it ends.
/// That is so of calls, conditionals and loops, as TensorFlow inlines their functions.
fn has_bodies(op: Op<'_>) -> bool {
    op.references().next().is_some() || !op.regions().is_empty()
}

impl<'a> Rewriter<'a> {
    /// The new ops that stand for those which an op of the source waits for.
    pub fn controls(&self, op: Op<'a>) -> Vec<OpId> {
        self.awaited(op).collect()
    }

    pub(super) fn awaited(&self, op: Op<'a>) -> impl Iterator<Item = OpId> {
        // A block that runs its ops in order does all that the edges asked.
        let is_needed = move |_: &&OpId| !op.is_in_dataflow() || self.is_dataflow();
        op.controls().iter().filter(is_needed).flat_map(|it| &self.waits[it.index()]).copied()
    }

    /// Makes a new op wait for others, which must come before it.
    pub fn order(&mut self, op: OpId, after: impl IntoIterator<Item = OpId>) {
        let controls = &mut self.target.ops[op.index()].controls;
        let known = controls.len();
        controls.extend(after);
        if controls.len() > known {
            controls.sort_unstable();
            controls.dedup();
            self.anchors.truncate(op.index());
        }
    }

    /// Like [`Rewriter::order`], but with no edge where reading a result already is one.
    pub(super) fn order_sparsely(&mut self, op: OpId, after: &[OpId]) {
        if after.is_empty() || self.needs_edges(op) {
            return self.order(op, after.iter().copied());
        }
        let read = self.anchors(Op::new(&self.target, op).reads());
        let is_implied =
            |it: &OpId| read.binary_search(it).is_ok() && !has_bodies(Op::new(&self.target, *it));
        let needed: Vec<_> = after.iter().copied().filter(|it| !is_implied(it)).collect();
        self.order(op, needed);
    }

    /// Whether only control edges order a new op's effects.
    pub(super) fn needs_edges(&self, op: OpId) -> bool {
        let op = Op::new(&self.target, op);
        has_bodies(op) && op.has_effects()
    }

    /// The op to wait for in order to come after all the effects and control edges that a new op
    /// comes after: the op itself, or one that it reads from. `None` if there are none.
    fn anchor(&mut self, op: OpId) -> Option<OpId> {
        while self.anchors.len() <= op.index() {
            let next = Op::new(&self.target, OpId { index: self.anchors.len() as u32, ..op });
            let anchor = |it: OpId| self.anchors.get(it.index()).copied().flatten();
            let producers =
                next.operands().iter().filter_map(|it| self.target.values[it.index()].op);
            let mut earlier = producers.filter_map(anchor);
            let first = earlier.next();
            // An edge from a `Switch` does not say from which of its results.
            let is_own = earlier.any(|it| Some(it) != first)
                || first.is_some_and(|it| Op::new(&self.target, it).routes_values())
                || (first.is_some() && has_bodies(next))
                || next.children().any(|it| anchor(it.id()).is_some())
                || !next.controls().is_empty()
                || (next.has_own_effects() && !next.only_gives_handle());
            self.anchors.push(if is_own { Some(next.id()) } else { first });
        }
        self.anchors[op.index()]
    }

    /// The anchors, in the block that is being filled, of the ops that give these new values.
    pub(super) fn anchors(&mut self, values: impl IntoIterator<Item = ValueId>) -> Vec<OpId> {
        let (here, producers) = (self.target.open.last().copied(), self.producers(values));
        let mut anchors: Vec<_> = producers.into_iter().filter_map(|it| self.anchor(it)).collect();
        anchors.retain(|it| self.target.ops[it.index()].block == here);
        anchors.sort_unstable();
        anchors.dedup();
        anchors
    }

    /// The new ops that an op of the source waits for, and the anchors of those that it reads: a
    /// data edge may be all that puts it after an effect.
    pub(super) fn inputs(&mut self, op: Op<'a>) -> Vec<OpId> {
        let read = if self.is_dataflow() { op.reads() } else { Vec::new() };
        let read: Vec<_> = read.into_iter().filter_map(|it| self.values[it.index()]).collect();
        [self.anchors(read), self.controls(op)].concat()
    }

    /// The ops of the block that is being filled which give these values, in order.
    pub(super) fn producers(&self, values: impl IntoIterator<Item = ValueId>) -> Vec<OpId> {
        let here = self.target.open.last().copied();
        let data = values.into_iter().map(|it| &self.target.values[it.index()]);
        let mut ops: Vec<_> = data.filter(|it| it.block == here).filter_map(|it| it.op).collect();
        ops.sort_unstable();
        ops.dedup();
        ops
    }

    /// The ops of the block that is being filled, from position `first` of the graph on.
    pub(super) fn added_since(&self, first: usize) -> Vec<OpId> {
        let (graph, here) = (self.target.id, self.target.open.last().copied());
        let ids = (first..self.target.ops.len()).map(|it| OpId { graph, index: it as u32 });
        let added = ids.map(|id| Op::new(&self.target, id));
        added.filter(|it| it.data().block == here && it.symbol().is_none()).map(Op::id).collect()
    }

    /// A few ops to wait for in the place of these.
    pub(super) fn joined(&mut self, mut ops: Vec<OpId>) -> Result<Vec<OpId>> {
        ops.sort_unstable();
        ops.dedup();
        if ops.len() <= MAX_UNJOINED {
            return Ok(ops);
        }
        let joint = self.no_op()?;
        self.order(joint, ops);
        Ok(vec![joint])
    }

    pub(super) fn no_op(&mut self) -> Result<OpId> {
        Ok(self.target.apply(NO_OP.call::<ValueId>())?.done())
    }

    /// Has the edges that start at `op` start at `waits`.
    pub(super) fn wait_for(&mut self, op: Op<'a>, waits: Vec<OpId>) -> Result<()> {
        let is_needed = self.is_awaited[op.id().index()] && self.is_dataflow();
        let waits = if is_needed { self.joined(waits)? } else { Vec::new() };
        self.waits[op.id().index()] = waits.into();
        Ok(())
    }
}
