//! What ops read and do, with all that their regions hold.

use super::{Graph, Op, ValueId};
use opsmith_model::{AttrValue, Trait};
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

    /// Whether it has a definition, and that has this trait.
    pub fn has(self, wanted: Trait) -> bool {
        self.kind().definition().is_some_and(|def| def.has(wanted))
    }

    /// Whether each operand is an argument of its block, or comes from an earlier op there.
    pub(crate) fn reads_only_earlier_neighbours(self) -> bool {
        let mut values = self.operands().iter().map(|it| &self.graph.values[it.index()]);
        values.all(|value| value.block == self.data().block && value.op < Some(self.id()))
    }

    /// Whether only data and control edges order it among its neighbours.
    pub fn is_in_dataflow(self) -> bool {
        self.block().is_none_or(|block| block.region().is_dataflow())
    }

    /// Whether it matters when, and how often, it runs. An op of which that is unknown has effects.
    pub fn has_effects(self) -> bool {
        self.has_own_effects() || self.children().any(Self::has_effects)
    }

    /// Whether it only names a resource, as `VarHandleOp` does, which nothing needs to wait for.
    pub(crate) fn only_gives_handle(self) -> bool {
        self.operands().is_empty()
            && self.regions().is_empty()
            && self.references().next().is_none()
            && self.results().len() == 1
            && self.results().all(|it| self.graph.is_handle(it))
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
        // A call or a loop that is marked as stateless may yet read a variable.
        let uses_handle = || {
            !def.has(Trait::View)
                && !self.has_trait("Terminator")
                && self.operands().iter().any(|&it| self.graph.is_handle(it))
        };
        (!only_holds && (def.has(Trait::Stateful) || uses_handle()))
            || def.inputs.iter().any(|input| input.is_ref)
            || producers.any(|id| gives_reference(Op::new(self.graph, id)))
    }
}

impl Graph {
    /// The names of the symbols that ops refer to, some more than once; `None` if a part of the
    /// file that is only carried may refer to any.
    pub fn references(&self) -> Option<Vec<(Op<'_>, &str)>> {
        let mut carried = self.carried.attrs.iter().map(|(_, value)| value);
        let is_hidden =
            self.carried.library.is_some() || carried.any(|it| !symbols_in(it).is_empty());
        let of = |op| Op::naming_attrs(op).flat_map(symbols_in).map(move |name| (op, name));
        (!is_hidden).then(|| self.ops().flat_map(of).collect())
    }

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

fn symbols_in(value: &AttrValue) -> Vec<&str> {
    match value {
        AttrValue::Func(func) => {
            func.attrs.values().flat_map(symbols_in).chain([&*func.name]).collect()
        }
        AttrValue::List(items) => items.iter().flat_map(symbols_in).collect(),
        AttrValue::Foreign(text) => text.split('@').skip(1).filter_map(leading_symbol).collect(),
        _ => Vec::new(),
    }
}

fn leading_symbol(text: &str) -> Option<&str> {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => text.split(|c: char| !c.is_ascii_alphanumeric() && !"_$.-".contains(c)).next(),
    }
}
