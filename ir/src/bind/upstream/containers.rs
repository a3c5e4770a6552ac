//! `tensor` and `memref`.

use super::{
    Rule, dims, has_one_element, indexes_each_dim, joins, keeps_count, keeps_element, may_have,
};
use crate::mlir::MlirType;
use crate::predicate::{Subject, Truth, every};
use opsmith_model::AttrValue;

/// Whether each list of numbers has one for each dimension, and an operand for each that is unknown.
fn lists_each_dim(op: &Subject, lists: &[&str]) -> Truth {
    let rank = dims(op.group(&["dest"]).unwrap_or(op.operands).first()?)?.len();
    let fits = |name: &&str| {
        let numbers: Vec<i64> = op.read(&format!("static_{name}"))?;
        let unknown = numbers.iter().filter(|&&it| it == i64::MIN).count();
        Some(numbers.len() == rank && op.group(&[name])?.len() == unknown)
    };
    every(true, lists.iter().map(fits))
}

fn has_groups_for(op: &Subject, collapsed: &MlirType) -> Truth {
    Some(op.read::<Vec<&AttrValue>>("reassociation")?.len() == dims(collapsed)?.len())
}

pub(super) const RULES: &[Rule] = &[
    (
        &[
            "tensor.extract",
            "tensor.insert",
            "memref.load",
            "memref.store",
            "memref.prefetch",
            "memref.atomic_rmw",
        ],
        "it must have an index for each dimension",
        indexes_each_dim,
    ),
    (
        &["tensor.empty", "tensor.splat", "tensor.generate", "memref.alloc", "memref.alloca"],
        "it must have a size for each unknown dimension",
        |op| {
            let unknown = dims(op.results.first()?)?.iter().filter(|dim| dim.is_none());
            Some(op.group(&["dynamicSizes", "dynamicExtents"])?.len() == unknown.count())
        },
    ),
    (
        &[
            "tensor.cast",
            "tensor.collapse_shape",
            "tensor.expand_shape",
            "tensor.extract_slice",
            "tensor.reshape",
            "memref.cast",
            "memref.collapse_shape",
            "memref.expand_shape",
            "memref.realloc",
            "memref.reinterpret_cast",
            "memref.reshape",
            "memref.subview",
            "memref.transpose",
        ],
        "it must keep the element type",
        keeps_element,
    ),
    (&["tensor.cast", "tensor.bitcast", "memref.cast"], "it must keep the shape", |op| {
        op.shaped_ends().map(|(from, to)| from.shape.merge(&to.shape).is_some())
    }),
    (&["tensor.bitcast"], "it must keep the width", |op| {
        op.shaped_ends().and_then(|(from, to)| Some(from.element.width()? == to.element.width()?))
    }),
    (
        &[
            "tensor.collapse_shape",
            "tensor.expand_shape",
            "tensor.reshape",
            "memref.collapse_shape",
            "memref.expand_shape",
        ],
        "it must keep the number of elements",
        keeps_count,
    ),
    (
        &["tensor.reshape", "memref.reshape"],
        "its shape must be as long as the result's rank",
        |op| {
            let rank = dims(op.results.first()?)?.len() as i64;
            Some(dims(op.operands.get(1)?)? == [Some(rank)])
        },
    ),
    (&["tensor.concat"], "it must have one element type", has_one_element),
    (&["tensor.concat"], "its result must be its operands joined", |op| joins(op, op.read("dim")?)),
    (
        &["tensor.extract_slice", "tensor.insert_slice", "memref.subview"],
        "it must have an offset, a size and a stride for each dimension",
        |op| lists_each_dim(op, &["offsets", "sizes", "strides"]),
    ),
    (&["tensor.pad"], "it must have padding for each dimension", |op| {
        lists_each_dim(op, &["low", "high"])
    }),
    (&["tensor.pad"], "its result must be its operand with the padding", |op| {
        let (from, to) = op.ends()?;
        let (low, high): (Vec<i64>, Vec<i64>) = (op.read("static_low")?, op.read("static_high")?);
        let padded = dims(from)?.iter().zip(low.into_iter().zip(high)).map(|(dim, (low, high))| {
            dim.filter(|_| low.min(high) > i64::MIN)?.checked_add(low)?.checked_add(high)
        });
        may_have(to, padded)
    }),
    (
        &["tensor.collapse_shape", "memref.collapse_shape"],
        "it must have a group for each dimension of its result",
        |op| has_groups_for(op, op.results.first()?),
    ),
    (
        &["tensor.expand_shape", "memref.expand_shape"],
        "it must have a group for each dimension of its operand",
        |op| has_groups_for(op, op.operands.first()?),
    ),
    (&["memref.distinct_objects"], "its results must be its operands", |op| {
        Some(op.operands == op.results)
    }),
];
