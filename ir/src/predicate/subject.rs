//! The use of an op that a predicate is about.

use super::Value;
use crate::mlir::{Attribute, MlirType};
use crate::{Bound, Op};
use opsmith_model::{Arity, OpDef, Side};

/// One use of an op, with its types as MLIR has them.
#[derive(Clone)]
pub(crate) struct Subject<'a> {
    pub def: &'a OpDef,
    pub bound: &'a Bound,
    pub operands: &'a [MlirType],
    pub results: &'a [MlirType],
    /// Its place in a graph, which it lacks while it is being built.
    pub op: Option<Op<'a>>,
}

impl<'a> Subject<'a> {
    /// The types of all operands, or of all results.
    pub fn types(&self, side: Side) -> &'a [MlirType] {
        match side {
            Side::Input => self.operands,
            Side::Output => self.results,
        }
    }

    /// The types of the operands, and then of the results.
    pub fn all_types(&self) -> impl Iterator<Item = &'a MlirType> + Clone + use<'a> {
        self.operands.iter().chain(self.results)
    }

    pub(super) fn argument(&self, side: Side, group: usize) -> Value<'a> {
        let types = &self.types(side)[self.bound.groups(side).range(group)];
        let mut values = types.iter().cloned().map(Value::Ssa);
        let arg = &self.def.args(side)[group];
        if arg.is_single() || arg.arity == Arity::Optional {
            values.next().unwrap_or(Value::Null)
        } else {
            Value::List(values.collect())
        }
    }

    pub(super) fn attr(&self, position: usize) -> Option<Value<'a>> {
        let declared = &self.def.attrs[position];
        match &self.bound.attrs[position] {
            Some(value) => {
                Some(Attribute::of(value, Some(declared)).ok()?.map_or(Value::Null, Value::Attr))
            }
            // A default that is C++ text has a value, but none that is known here.
            None => declared.default.is_none().then_some(Value::Null),
        }
    }
}
