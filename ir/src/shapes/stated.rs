//! Ops that test, state or give the shapes of their operands.

use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{Result, Shape, bail};

/// The shape that `x` and `y` broadcast to; a scalar if they need not, and do not.
pub fn equality(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (x, y, is_strict) = (cx.shape("x")?, cx.shape("y")?, cx.attr("incompatible_shape_error")?);
    let shape = match x.broadcast(y) {
        Some(shape) if is_strict || always_broadcast(x, y) => shape,
        Some(_) => Shape::UNKNOWN,
        None if is_strict => bail!("shapes {x} and {y} do not broadcast"),
        None => Shape::scalar(),
    };
    Ok(vec![shape.into()])
}

/// Whether shapes that may broadcast do so whatever their unknown sizes are.
fn always_broadcast(x: &Shape, y: &Shape) -> bool {
    let [x, y] = [x, y].map(|shape| shape.dims().unwrap_or_default().iter().rev());
    x.zip(y).all(|(&x, &y)| x.and(y).is_some() || x == Some(1) || y == Some(1))
}

/// What the shape of `input` and the attr `shape` say together.
pub fn ensure_shape(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (found, wanted) = (cx.shape("input")?, cx.attr::<&Shape>("shape")?);
    let Some(shape) = found.merge(wanted) else { bail!("`input` must have shape {wanted}") };
    Ok(vec![shape.into()])
}

/// A vector for each operand, which holds its shape.
pub fn shape_n(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let vector = |shape: &Shape| Inferred {
        shape: Shape::from_iter([shape.rank().map(|rank| rank as i64)]),
        ints: shape.0.clone(),
    };
    Ok(cx.operands.iter().map(|operand| vector(operand.ty.shape())).collect())
}
