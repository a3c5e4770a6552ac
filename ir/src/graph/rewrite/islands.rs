//! Taking the ops out of islands.

use super::{Rewriter, Visitor};
use crate::graph::executor::{GRAPH, ISLAND};
use crate::graph::{Block, Graph, Handles, Op, OpId};
use opsmith_model::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::OnceCell;

/// The [`Visitor`] that gives each op of an island a place of its own in the graph.
#[derive(Default)]
pub struct Islands<'a> {
    chains_effects: bool,
    opens_graphs: bool,
    handles: OnceCell<Handles<'a>>,
    /// For each island that had effects, the new ops after which they are over.
    effects: FxHashMap<OpId, Vec<OpId>>,
}

impl<'a> Islands<'a> {
    /// Puts control edges between the effects that conflict.
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a control edge from each effect to the next instead.
    pub fn chaining_effects(self) -> Self {
        Self { chains_effects: true, ..self }
    }

    /// Also puts the nodes of each `tf_executor.graph` op in its place.
    pub fn opening_graphs(self) -> Self {
        Self { opens_graphs: true, ..self }
    }

    /// For each of an island's ops, the positions of those whose effects must come first.
    fn conflicts(&self, ops: &[Op<'a>]) -> Vec<Vec<usize>> {
        match ops.first() {
            Some(op) if !self.chains_effects && ops.iter().any(|op| op.has_effects()) => {
                self.handles.get_or_init(|| Handles::new(op.graph())).conflicts(ops)
            }
            _ => {
                let mut last = None;
                let follow =
                    |(at, op): (usize, &Op)| op.has_effects().then(|| last.replace(at)).flatten();
                ops.iter().enumerate().map(follow).map(Vec::from_iter).collect()
            }
        }
    }

    /// The ops after which the effects are over of the islands that `op` reads from.
    fn effects_before(&self, op: Op<'a>) -> Vec<OpId> {
        let producers = op.reads().into_iter().filter_map(|it| op.graph().producer(it).ok());
        let neighbours = producers.filter(|it| it.parent() == op.parent());
        neighbours.filter_map(|it| self.effects.get(&it.id())).flatten().copied().collect()
    }

    fn break_up(&mut self, rewriter: &mut Rewriter<'a>, island: Op<'a>) -> Result<()> {
        let ops: Vec<_> = island.children().take(island.children().count().max(1) - 1).collect();
        let controls = [rewriter.controls(island), self.effects_before(island)].concat();
        let inputs = [rewriter.inputs(island), controls.clone()].concat();
        let (controls, inputs) = (rewriter.joined(controls)?, rewriter.joined(inputs)?);
        let (mut copies, mut followed) = (Vec::new(), FxHashSet::default());
        let mut last_effects = FxHashSet::default();
        let first = rewriter.target.ops.len();
        for (&op, conflicts) in ops.iter().zip(self.conflicts(&ops)) {
            let copy = rewriter.copy_with(op, self)?;
            let read = rewriter.producers(rewriter.target.op(copy)?.reads());
            let mut earlier: Vec<_> = conflicts.into_iter().map(|it| copies[it]).collect();
            for effect in &earlier {
                last_effects.remove(effect);
            }
            if op.has_effects() {
                last_effects.insert(copy);
                earlier.extend(if earlier.is_empty() { &inputs[..] } else { &[] });
            } else if read.last().is_none_or(|it| it.index() < first) {
                earlier.extend(&controls);
            }
            followed.extend(earlier.iter().chain(&read).copied());
            rewriter.order_sparsely(copy, &earlier);
            copies.push(copy);
        }
        rewriter.pass_out(island)?;
        last_effects.retain(|&it| !Op::new(&rewriter.target, it).only_gives_handle());
        if !last_effects.is_empty() {
            self.effects.insert(island.id(), rewriter.joined(last_effects.into_iter().collect())?);
        }
        copies.retain(|copy| !followed.contains(copy));
        rewriter.wait_for(island, if copies.is_empty() { inputs } else { copies })
    }
}

impl<'a> Visitor<'a> for Islands<'a> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        match (op.full_name(), op.body()) {
            (ISLAND, _) if rewriter.is_dataflow() => self.break_up(rewriter, op)?,
            (ISLAND, _) => rewriter.open_island(op, self)?,
            (GRAPH, Some(body)) if self.opens_graphs => {
                rewriter.replace(op, |rewriter, _| rewriter.inline(body, &[], self))?;
            }
            _ if op.routes_values() && !rewriter.is_dataflow() => {
                bail!(
                    "{op}: `{}` is TensorFlow 1 control flow, which only a graph can hold",
                    op.full_name()
                );
            }
            _ if self.effects.is_empty() || !op.is_in_dataflow() => return Ok(false),
            _ => {
                let copy = rewriter.copy_with(op, self)?;
                rewriter.order(copy, self.effects_before(op));
            }
        }
        Ok(true)
    }

    fn block(&mut self, rewriter: &mut Rewriter<'a>, block: Block<'a>) -> Result<()> {
        block.ops().try_for_each(|op| rewriter.visit(op, self))?;
        let effects = block.ops().filter_map(|op| self.effects.get(&op.id())).flatten();
        if let Some(end) = block.ops().next_back().filter(|end| end.full_name() != ISLAND)
            && let [end] = rewriter.waits[end.id().index()][..]
        {
            rewriter.order(end, effects.copied());
        }
        Ok(())
    }
}

impl<'a> Rewriter<'a> {
    /// Visits the ops of an island in its place, in a block that runs its ops in order.
    pub fn open_island(
        &mut self,
        island: Op<'a>,
        visitor: &mut (impl Visitor<'a> + ?Sized),
    ) -> Result<()> {
        let mut ops = island.children().take(island.children().count().max(1) - 1);
        ops.try_for_each(|op| self.visit(op, visitor))?;
        self.pass_out(island)
    }

    fn pass_out(&mut self, island: Op<'a>) -> Result<()> {
        let values = self.values(island.passed_out().iter().copied())?;
        island.results().zip(values).for_each(|(old, new)| self.map(old, new));
        Ok(())
    }
}

impl Graph {
    /// The graph with no island or `tf_executor.graph` op; `None` if it has none already.
    pub fn without_islands(&self) -> Result<Option<Self>> {
        let holds_nodes =
            |op: Op<'_>| op.body().is_some() && [ISLAND, GRAPH].contains(&op.full_name());
        if !self.ops().any(holds_nodes) {
            return Ok(None);
        }
        // The graphs that were inside islands are opened by the second sweep.
        let broken_up = Rewriter::new(self).run(&mut Islands::new().opening_graphs())?;
        Ok(Some(broken_up.without_islands()?.unwrap_or(broken_up)))
    }
}
