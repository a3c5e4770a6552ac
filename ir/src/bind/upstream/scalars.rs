//! `arith`, `complex` and `index`.

use super::Rule;
use crate::mlir::{Attribute, MlirType, Signedness};
use crate::predicate::Subject;
use std::cmp::Ordering;

/// How the width of the result's elements compares with that of the operand's.
fn widening(op: &Subject) -> Option<Ordering> {
    let width = |ty: &MlirType| match ty.element_or_self() {
        MlirType::Complex(part) => Some(2 * part.width()?),
        scalar => scalar.width(),
    };
    op.ends().and_then(|(from, to)| Some(width(to)?.cmp(&width(from)?)))
}

pub(super) const RULES: &[Rule] = &[
    (&["arith.extf", "arith.extsi", "arith.extui", "arith.scaling_extf"], "it must widen", |op| {
        widening(op).map(Ordering::is_gt)
    }),
    (&["arith.truncf", "arith.trunci", "arith.scaling_truncf"], "it must narrow", |op| {
        widening(op).map(Ordering::is_lt)
    }),
    (&["arith.bitcast", "complex.bitcast"], "it must keep the width", |op| {
        widening(op).map(Ordering::is_eq)
    }),
    (
        &["arith.index_cast", "arith.index_castui", "index.casts", "index.castu"],
        "it must cast to or from `index`",
        |op| {
            let is_index = |ty: &MlirType| *ty.element_or_self() == MlirType::Index;
            op.ends().map(|(from, to)| is_index(from) != is_index(to))
        },
    ),
    (&["arith.constant"], "an integer must be signless", |op| {
        Some(!matches!(
            op.results,
            [MlirType::Integer(Signedness::Signed | Signedness::Unsigned, _)]
        ))
    }),
    (&["arith.select"], "its condition must be i1, or have the result's shape", |op| {
        op.ends()
            .map(|(flag, to)| *flag == MlirType::BOOL || *flag == to.with_element(MlirType::BOOL))
    }),
    (&["complex.constant"], "its value must be two numbers of its element type", |op| {
        let (Attribute::Array(parts), [MlirType::Complex(part)]) =
            (op.attribute("value")?, op.results)
        else {
            return None;
        };
        Some(parts.len() == 2 && parts.iter().all(|it| it.ty().as_ref() == Some(part)))
    }),
];
