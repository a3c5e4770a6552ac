//! Reading bytes as another dtype.

use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{DType, Result, Shape, ensure};

/// The shape of `input`, with a last axis for the parts of an element that splits, and without the
/// one whose elements join.
pub fn bitcast(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (from, to) =
        (cx.attr::<DType>("T")?.size() as i64, cx.attr::<DType>("type")?.size() as i64);
    let Some(mut dims) = cx.shape("input")?.0.clone() else { return Ok(vec![Inferred::default()]) };
    if from > to {
        dims.push(Some(from / to));
    } else if from < to {
        let joins = dims.pop().is_some_and(|last| last.is_none_or(|last| last == to / from));
        ensure!(joins, "the last axis must have size {}", to / from);
    }
    Ok(vec![Shape(Some(dims)).into()])
}
