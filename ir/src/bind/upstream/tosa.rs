//! `tosa`

use super::{Rule, dims, has_one_element, joins, keeps_element, may_have, permutes};
use crate::mlir::{MlirType, Signedness};
use crate::predicate::{Subject, Truth};

const REDUCTIONS: &[&str] = &[
    "tosa.reduce_all",
    "tosa.reduce_any",
    "tosa.reduce_max",
    "tosa.reduce_min",
    "tosa.reduce_product",
    "tosa.reduce_sum",
];

/// Whether the op's axis is one of its first operand's, or that is a scalar.
fn has_axis(op: &Subject) -> Truth {
    let axis: i64 = op.read("axis")?;
    Some(axis >= 0 && axis < dims(op.operands.first()?)?.len().max(1) as i64)
}

/// Quantized types, which may differ where others must not.
fn is_plain(op: &Subject) -> Option<()> {
    op.all_types().all(|ty| !matches!(ty.element_or_self(), MlirType::Dialect(_))).then_some(())
}

pub(super) const RULES: &[Rule] = &[
    (REDUCTIONS, "its axis must be one of its operand's", has_axis),
    (REDUCTIONS, "its result must have its operand's rank, and size 1 on the axis", |op| {
        let ((from, to), axis) = (op.ends()?, op.read::<i64>("axis")?);
        may_have(to, (0..dims(from)?.len() as i64).map(|dim| (dim == axis).then_some(1)))
    }),
    (&["tosa.argmax", "tosa.reverse"], "its axis must be one of its operand's", has_axis),
    (&["tosa.argmax"], "its result must hold integers, and lack the axis", |op| {
        let ((from, to), axis) = (op.ends()?, op.read::<i64>("axis")?);
        let kept = (0..).zip(dims(from)?).filter(|(dim, _)| *dim != axis).map(|(_, size)| *size);
        Some(!matches!(to.element_or_self(), MlirType::Float(..)) && may_have(to, kept)?)
    }),
    (&["tosa.reverse"], "it must keep the rank", |op| {
        op.ends().and_then(|(from, to)| Some(dims(from)?.len() == dims(to)?.len()))
    }),
    (
        &["tosa.clamp", "tosa.gather", "tosa.max_pool2d", "tosa.reverse", "tosa.scatter"],
        "it must keep the element type",
        |op| is_plain(op).and(keeps_element(op)),
    ),
    (&["tosa.concat", "tosa.negate"], "it must have one element type", |op| {
        is_plain(op).and(has_one_element(op))
    }),
    (&["tosa.negate"], "it must keep the shape", |op| {
        op.ends().and_then(|(from, to)| may_have(to, dims(from)?.iter().copied()))
    }),
    (&["tosa.concat"], "its result must be its operands joined", |op| joins(op, op.read("axis")?)),
    (&["tosa.transpose"], "its result must be its operand permuted", |op| {
        permutes(op, op.read("perms")?)
    }),
    (&["tosa.select"], "it must choose between values of its result's element type", |op| {
        let wanted = is_plain(op).and(op.results.first())?.element_or_self();
        Some(op.operands.iter().skip(1).all(|ty| ty.element_or_self() == wanted))
    }),
    (&["tosa.mul", "tosa.matmul"], "its factors must have one element type", |op| {
        let [a, b, ..] = is_plain(op).map(|()| op.operands)? else { return None };
        Some(a.element_or_self() == b.element_or_self())
    }),
    (&["tosa.clamp"], "its bounds must be of its element type", |op| {
        let element = op.operands.first()?.element_or_self();
        let is_signless =
            matches!(element, MlirType::Float(..) | MlirType::Integer(Signedness::Signless, _));
        let fits = |name| Some(op.attribute(name)?.ty().as_ref() == Some(element));
        is_signless.then_some(fits("min_val")? && fits("max_val")?)
    }),
];
