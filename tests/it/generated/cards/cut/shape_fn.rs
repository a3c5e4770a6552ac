//! The shape function of `cards.Cut`: a stub that has been filled in.

use super::ir;

pub(super) fn infer(_cx: &ir::ShapeContext<'_>) -> ir::Result<Vec<ir::Inferred>> {
    Ok(vec![ir::Shape::from([26]).into()])
}
