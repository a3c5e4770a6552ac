//! Keeping the writes that follow an op from overtaking its gradient, which reads variables again.

use super::reverse::Reverse;
use opsmith_generated::tf;
use opsmith_ir::{Graph, Op, OpId, Result, Rewriter, ValueId};
use opsmith_model::bail;
use rustc_hash::FxHashSet;

impl Reverse<'_> {
    /// The ops that come after one which the gradient repeats, and may change what it reads again.
    pub fn later_writes(&mut self) -> FxHashSet<OpId> {
        let (mut followers, mut writes) = (self.repeated_readers.clone(), FxHashSet::default());
        if followers.is_empty() || self.read_again.is_empty() {
            return writes;
        }
        for op in self.source.top_level() {
            if follows(op, &followers) {
                followers.insert(op.id());
                // An earlier write cannot wait, and has been refused if it matters.
                let is_later = !self.effects.earlier.contains(&op.id());
                if is_later && self.effects.may_overwrite(op, &self.read_again) {
                    writes.insert(op.id());
                }
            }
        }
        writes
    }
}

fn follows(op: Op<'_>, others: &FxHashSet<OpId>) -> bool {
    let producers = op.reads().into_iter().filter_map(|it| op.graph().producer(it).ok());
    producers.map(Op::id).chain(op.controls().iter().copied()).any(|it| others.contains(&it))
}

/// A copy of a graph in which `writes` wait for `reads`, and what `values` have become in it.
///
/// An op can only wait for earlier ones, so the writes move to the end, with all that follows them.
pub(super) fn postpone(
    graph: &Graph,
    (reads, writes): (&[OpId], &FxHashSet<OpId>),
    values: &[ValueId],
) -> Result<(Graph, Vec<ValueId>)> {
    let (mut rewriter, mut moved) = (Rewriter::new(graph), writes.clone());
    let mut copied_reads = Vec::new();
    for op in graph.top_level() {
        let is_read = reads.binary_search(&op.id()).is_ok();
        match (moved.contains(&op.id()) || follows(op, &moved), is_read) {
            (true, true) => bail!("the gradient would read a variable only after it has changed"),
            (true, false) => drop(moved.insert(op.id())),
            (false, true) => copied_reads.push(rewriter.copy(op)?),
            (false, false) => drop(rewriter.copy(op)?),
        }
    }
    let all_read = tf::no_op().build(&mut rewriter)?;
    rewriter.order(all_read, copied_reads);
    for op in graph.top_level().filter(|op| moved.contains(&op.id())) {
        let copy = rewriter.copy(op)?;
        rewriter.order(copy, writes.contains(&op.id()).then_some(all_read));
    }
    let values = rewriter.values(values.iter().copied())?;
    Ok((rewriter.finish()?, values.into_iter().map(ValueId::from).collect()))
}
