//! The common demands of the C++ verifiers in MLIR's own dialects.
//!
//! They find faults, but are not all that the C++ checks, so an op that meets them is still
//! reported as unchecked. A rule gives `None` for an op that is not shaped as it expects.

mod containers;
mod control;
mod scalars;
mod tosa;
mod vectors;

use crate::mlir::{Attribute, MlirType, ShapedType};
use crate::predicate::{Subject, Truth};
use opsmith_model::{Dim, FromAttr, OpDef, Shape};

/// The names of some ops of a dialect, what they demand in words, and whether a use meets that.
pub(super) type Rule = (&'static [&'static str], &'static str, fn(&Subject) -> Truth);

pub(super) fn rules(def: &OpDef) -> impl Iterator<Item = &'static Rule> {
    let name = def.full_name();
    let all = [containers::RULES, control::RULES, scalars::RULES, tosa::RULES, vectors::RULES];
    all.into_iter().flatten().filter(move |(names, ..)| names.contains(&&*name))
}

impl<'a> Subject<'a> {
    /// The types of the input with one of these names.
    fn group(&self, names: &[&str]) -> Option<&'a [MlirType]> {
        let group = self.def.inputs.iter().position(|it| names.contains(&&*it.name))?;
        Some(&self.operands[self.bound.operand_groups.range(group)])
    }

    /// The types of the first operand and the first result.
    fn ends(&self) -> Option<(&'a MlirType, &'a MlirType)> {
        self.operands.first().zip(self.results.first())
    }

    fn shaped_ends(&self) -> Option<(&'a ShapedType, &'a ShapedType)> {
        self.ends().and_then(|(from, to)| from.as_shaped().zip(to.as_shaped()))
    }

    fn attribute(&self, name: &str) -> Option<Attribute> {
        Attribute::of(self.read(name)?, self.def.attr(name)).ok()?
    }

    fn read<T: FromAttr<'a>>(&self, attr: &str) -> Option<T> {
        self.bound.attr(self.def, attr).ok()
    }
}

fn dims(ty: &MlirType) -> Option<&[Dim]> {
    ty.as_shaped()?.shape.dims()
}

/// Whether `ty` could have these dimensions.
fn may_have(ty: &MlirType, wanted: impl IntoIterator<Item = Dim>) -> Truth {
    Some(ty.as_shaped()?.shape.merge(&Shape::from_iter(wanted)).is_some())
}

fn keeps_element(op: &Subject) -> Truth {
    op.ends().map(|(from, to)| from.element_or_self() == to.element_or_self())
}

fn keeps_count(op: &Subject) -> Truth {
    let (from, to) = op.shaped_ends()?;
    Some(from.shape.element_count()? == to.shape.element_count()?)
}

fn indexes_each_dim(op: &Subject) -> Truth {
    let indexed = op.group(&["tensor", "dest", "memref", "base"])?.first()?;
    Some(op.group(&["indices"])?.len() == dims(indexed)?.len())
}

/// Whether the result's dimensions are those of the first operand, in this order.
fn permutes(op: &Subject, order: Vec<i64>) -> Truth {
    let (from, to) = op.ends()?;
    let from = dims(from)?;
    let is_order =
        order.len() == from.len() && (0..from.len() as i64).all(|it| order.contains(&it));
    Some(is_order && may_have(to, order.iter().map(|&dim| from[dim as usize]))?)
}

/// Whether the result is the operands joined along `axis`.
fn joins(op: &Subject, axis: i64) -> Truth {
    let mut shapes = op.operands.iter().map(dims).collect::<Option<Vec<_>>>()?.into_iter();
    let Some(mut whole) = shapes.next().map(<[_]>::to_vec) else { return Some(false) };
    let Some(axis) = usize::try_from(axis).ok().filter(|&it| it < whole.len()) else {
        return (!whole.is_empty()).then_some(false);
    };
    for shape in shapes {
        if shape.len() != whole.len() {
            return Some(false);
        }
        whole[axis] = whole[axis].zip(shape[axis]).and_then(|(a, b)| a.checked_add(b));
        if (0..whole.len())
            .any(|at| at != axis && whole[at].zip(shape[at]).is_some_and(|(a, b)| a != b))
        {
            return Some(false);
        }
    }
    may_have(op.results.first()?, whole)
}

fn has_one_element(op: &Subject) -> Truth {
    let first = op.all_types().next()?.element_or_self();
    Some(op.all_types().all(|ty| ty.element_or_self() == first))
}
