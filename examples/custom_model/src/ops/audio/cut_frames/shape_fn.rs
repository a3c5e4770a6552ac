//! The shape function of `audio.CutFrames`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::ir;

/// The C++ function, in Rust. Unlike that, it also counts the frames where it can.
pub(super) fn infer(cx: &ir::ShapeContext<'_>) -> ir::Result<Vec<ir::Inferred>> {
    let (length, step) = (cx.attr::<i64>("length")?, cx.attr::<i64>("step")?);
    let samples = match cx.shape("samples")?.dims() {
        None => None,
        Some(&[samples]) => samples,
        Some(_) => return Err(ir::Error::invalid("`samples` must be a vector")),
    };
    let frames = samples.map(|it| if it < length { 0 } else { (it - length) / step + 1 });
    Ok(vec![ir::Shape::from([frames.unwrap_or(-1), length]).into()])
}
