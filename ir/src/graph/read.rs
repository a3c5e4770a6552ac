//! Adding the ops of a file, which are kept even if they are invalid.

use super::{Graph, Kind, Names, Node, OpId, ValueId};
use crate::bind::{bind_signature, split_groups};
use crate::{Attrs, Bound, Definition, Usage};
use opsmith_model::{Fact, Result, Side, Type};

/// The namespace around a function, while the function's ops are added.
pub(crate) struct OuterNames {
    names: Names,
    first_inner: usize,
}

impl Graph {
    /// Adds an op whose file does not give its types. If it does not bind, it has `results`
    /// untyped results.
    pub(crate) fn push_read(&mut self, node: Node, results: usize) -> OpId {
        let bound = self.try_bind(&node, |def, operands| {
            bind_signature(def, Usage { operands, groups: None, attrs: &node.attrs, results: &[] })
        });
        match bound {
            Some(bound) => self.push_bound(node, bound),
            None => self.push(node, vec![None; results]),
        }
    }

    /// Adds an op whose file gives the types of its results.
    pub(crate) fn push_written(&mut self, node: Node, written: Vec<Type>) -> OpId {
        let bound = self
            .try_bind(&node, |def, operands| bind_written(def, operands, &node.attrs, &written));
        let Some(bound) = bound else {
            return self.push(node, written.into_iter().map(|ty| Some(ty.into())));
        };
        let first = self.values.len();
        let op = self.push_bound(node, bound);
        for (value, written) in self.values[first..].iter_mut().zip(written) {
            if value.typing.fact.as_ref().is_some_and(|fact| fact.ty != written) {
                value.typing.written = Some(written.into());
            }
        }
        op
    }

    fn try_bind(
        &self,
        node: &Node,
        bind: impl FnOnce(&Definition, &[Fact]) -> Result<Bound>,
    ) -> Option<Bound> {
        let Kind::Known(def) = &node.kind else { return None };
        bind(def, &self.facts(&node.operands).ok()?).ok()
    }

    /// A stand-in for a value that is used before its definition, until [`Graph::set_operand`].
    pub(crate) fn stand_in(&mut self, ty: Type) -> ValueId {
        self.push_value(Some(ty).into(), None, None).id()
    }

    pub(crate) fn set_operand(&mut self, op: OpId, position: usize, value: ValueId) {
        self.ops[op.index()].operands[position] = value;
        self.ops[op.index()].is_checked = false;
    }

    /// Makes room for this many more ops.
    pub(crate) fn reserve(&mut self, ops: usize) {
        self.ops.reserve(ops);
        self.values.reserve(ops);
        self.names.reserve(ops);
    }

    /// Whether the next op can have this name.
    pub(crate) fn may_name(&self, name: &str) -> bool {
        self.names.is_free(name)
    }

    /// Gives the ops up to [`Graph::end_names`] a namespace of their own.
    pub(crate) fn begin_names(&mut self) -> OuterNames {
        OuterNames { names: std::mem::take(&mut self.names), first_inner: self.ops.len() }
    }

    pub(crate) fn end_names(&mut self, outer: OuterNames) {
        self.make_up_names(outer.first_inner);
        self.names = outer.names;
    }

    /// Names the ops from `first` on that have no name. It waits for all that have one.
    pub(crate) fn make_up_names(&mut self, first: usize) {
        for index in first as u32..self.ops.len() as u32 {
            self.make_up_name(OpId { graph: self.id, index });
        }
    }
}

/// Binds an op, given the types of all its results.
pub(super) fn bind_written(
    def: &Definition,
    operands: &[Fact],
    attrs: &Attrs,
    written: &[Type],
) -> Result<Bound> {
    let groups = split_groups(def, Side::Output, written.len(), attrs)
        .map_err(|error| error.within(def.full_name()))?;
    let results: Vec<_> =
        groups.ranges().map(|range| written[range].to_vec()).enumerate().collect();
    bind_signature(def, Usage { operands, groups: None, attrs, results: &results })
}
