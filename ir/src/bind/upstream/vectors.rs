//! `vector`

use super::{
    Rule, dims, has_one_element, indexes_each_dim, keeps_count, keeps_element, may_have, permutes,
};
use crate::mlir::MlirType;
use crate::predicate::{Subject, Truth};

const ACCESSES: &[&str] = &[
    "vector.load",
    "vector.store",
    "vector.maskedload",
    "vector.maskedstore",
    "vector.expandload",
    "vector.compressstore",
];

/// Whether `part` is what is left of `whole` at the op's position.
fn is_part(op: &Subject, part: &MlirType, whole: &MlirType) -> Truth {
    let (position, sizes): (Vec<i64>, _) = (op.read("static_position")?, dims(whole)?);
    let Some(rest) = sizes.get(position.len()..) else { return Some(false) };
    let unknown = position.iter().filter(|&&it| it == i64::MIN).count();
    // -1 is poison.
    let is_inside = |(&at, size): (&i64, &_)| at == i64::MIN || (at >= -1 && Some(at) < *size);
    Some(
        op.group(&["dynamic_position"])?.len() == unknown
            && position.iter().zip(sizes).all(is_inside)
            && dims(part).unwrap_or_default() == rest,
    )
}

fn is_half(half: &MlirType, whole: &MlirType) -> Truth {
    let (last, outer) = dims(half)?.split_last().unwrap_or((&Some(1), &[]));
    let doubled = outer.iter().copied().chain([(*last)?.checked_mul(2)]);
    Some(half.element_or_self() == whole.element_or_self() && may_have(whole, doubled)?)
}

pub(super) const RULES: &[Rule] = &[
    (ACCESSES, "it must have an index for each dimension", indexes_each_dim),
    (ACCESSES, "its vector must have the element type of its memref", |op| {
        let vector = op.group(&["valueToStore"]).unwrap_or(op.results).first()?;
        let held = op.group(&["base"])?.first()?.element_or_self();
        Some(held.element_or_self() == vector.element_or_self())
    }),
    (&["vector.extract"], "its result must be at its position", |op| {
        op.ends().and_then(|(whole, part)| is_part(op, part, whole))
    }),
    (&["vector.insert"], "its value must fit its position", |op| {
        op.ends().and_then(|(part, whole)| is_part(op, part, whole))
    }),
    (&["vector.shape_cast"], "it must keep the element type", keeps_element),
    (&["vector.shape_cast"], "it must keep the number of elements", keeps_count),
    (&["vector.broadcast"], "its operand must broadcast to its result", |op| {
        let (from, to) = op.shaped_ends()?;
        Some(from.shape.broadcast(&to.shape).as_ref() == Some(&to.shape))
    }),
    (&["vector.bitcast"], "it must keep the bits of each row, and the other dimensions", |op| {
        fn row(ty: &MlirType) -> Option<(Option<i64>, &[Option<i64>])> {
            let (last, outer) = dims(ty)?.split_last().unwrap_or((&Some(1), &[]));
            Some(((*last)?.checked_mul(ty.element_or_self().width()?.into()), outer))
        }
        op.ends().and_then(|(from, to)| Some(row(from)? == row(to)?))
    }),
    (&["vector.transpose"], "its result must be its operand permuted", |op| {
        permutes(op, op.read("permutation")?)
    }),
    (&["vector.reduction"], "its operand must have at most one dimension", |op| {
        Some(dims(op.operands.first()?)?.len() <= 1)
    }),
    (&["vector.create_mask"], "it must have an operand for each dimension", |op| {
        Some(op.operands.len() == dims(op.results.first()?)?.len().max(1))
    }),
    (&["vector.constant_mask"], "it must have a size within each dimension", |op| {
        let (sizes, whole): (Vec<i64>, _) =
            (op.read("mask_dim_sizes")?, dims(op.results.first()?)?);
        let is_inside = |(&size, dim): (&i64, &_)| size >= 0 && Some(size) <= *dim;
        Some(sizes.len() == whole.len().max(1) && sizes.iter().zip(whole).all(is_inside))
    }),
    (&["vector.shuffle", "vector.outerproduct"], "it must have one element type", has_one_element),
    (&["vector.shuffle"], "its result must have a row for each item of its mask", |op| {
        let (from, to) = op.ends()?;
        let rows = op.read::<Vec<i64>>("mask")?.len() as i64;
        may_have(to, [Some(rows)].into_iter().chain(dims(from)?.iter().copied().skip(1)))
    }),
    (&["vector.interleave"], "its result must have rows twice as long", |op| {
        op.ends().and_then(|(half, whole)| is_half(half, whole))
    }),
    (&["vector.deinterleave"], "its results must have rows half as long", |op| {
        op.ends().and_then(|(whole, half)| is_half(half, whole))
    }),
    (&["vector.multi_reduction"], "its result must lack the reduced dimensions", |op| {
        let ((from, to), reduced) = (op.ends()?, op.read::<Vec<i64>>("reduction_dims")?);
        let kept = (0..).zip(dims(from)?).filter(|(dim, _)| !reduced.contains(dim));
        Some(keeps_element(op)? && kept.map(|(_, size)| size).eq(dims(to).unwrap_or_default()))
    }),
];
