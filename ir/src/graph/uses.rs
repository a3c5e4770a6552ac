//! What ops read and do, with all that their regions hold.

use super::{Graph, Op, ValueId};
use opsmith_model::Trait;
use rustc_hash::FxHashSet;

impl<'a> Op<'a> {
    /// The ops directly in its regions, in order.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        self.held().flat_map(|region| region.blocks()).flat_map(|block| block.ops())
    }

    /// Its operands, and the values from outside that the ops in its regions read.
    pub fn reads(self) -> Vec<ValueId> {
        if self.regions().is_empty() { self.operands().into() } else { self.graph.captures([self]) }
    }

    /// Whether only data and control edges order it among its neighbours.
    pub fn is_in_dataflow(self) -> bool {
        self.block().is_none_or(|block| block.region().is_dataflow())
    }

    /// Whether it matters when, and how often, it runs. An op of which that is unknown has effects.
    pub fn has_effects(self) -> bool {
        self.has_own_effects() || self.children().any(Self::has_effects)
    }

    /// Like [`Op::has_effects`], whatever its regions hold.
    pub fn has_own_effects(self) -> bool {
        let Some(def) = self.kind().definition() else { return true };
        let gives_reference = |op: Self| {
            op.kind().definition().is_some_and(|it| it.outputs.iter().any(|it| it.is_ref))
        };
        let only_holds = self.has_trait("RecursiveMemoryEffects") && def.effects.is_empty();
        let mut producers =
            self.operands().iter().filter_map(|it| self.graph.values[it.index()].op);
        (def.has(Trait::Stateful) && !only_holds)
            || def.inputs.iter().any(|input| input.is_ref)
            || producers.any(|id| gives_reference(Op::new(self.graph, id)))
    }
}

impl Graph {
    /// The values that these ops, and those in their regions, read but do not define, each once.
    pub fn captures<'a>(&'a self, ops: impl IntoIterator<Item = Op<'a>>) -> Vec<ValueId> {
        fn gather(op: Op<'_>, read: &mut Vec<ValueId>, defined: &mut FxHashSet<ValueId>) {
            read.extend(op.operands());
            defined.extend(op.results().map(|it| it.id()));
            for block in op.held().flat_map(|region| region.blocks()) {
                defined.extend(block.arguments().iter().map(|it| it.id()));
                block.ops().for_each(|op| gather(op, read, defined));
            }
        }
        let (mut read, mut seen) = Default::default();
        ops.into_iter().for_each(|op| gather(op, &mut read, &mut seen));
        read.retain(|&value| seen.insert(value));
        read
    }
}
