//! Slices that coordinates or segment ids pick.

use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{Result, Shape, bail, ensure};

/// The shape of the slices of `whole` at `indices`, whose last axis holds coordinates.
fn slices(whole: &Shape, indices: &Shape) -> Result<Shape> {
    ensure!(indices.rank() != Some(0), "`indices` needs an axis of coordinates");
    let (Some(whole), Some([outer @ .., Some(depth)])) = (whole.dims(), indices.dims()) else {
        return Ok(Shape::UNKNOWN);
    };
    let Some(slice) = whole.get(*depth as usize..) else {
        bail!("{depth} coordinates are too many for rank {}", whole.len());
    };
    Ok(outer.iter().chain(slice).copied().collect())
}

/// A slice of `params` for each row of `indices`.
pub fn gather_nd(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    Ok(vec![slices(cx.shape("params")?, cx.shape("indices")?)?.into()])
}

fn scatter(cx: &ShapeContext<'_>, whole: Shape) -> Result<Vec<Inferred>> {
    let indices = cx.shape("indices")?;
    // Here TensorFlow reads a vector as rows of one coordinate.
    let wanted = match indices.dims() {
        Some(&[rows]) => slices(&whole, &Shape::from_iter([rows, Some(1)]))?,
        _ => slices(&whole, indices)?,
    };
    ensure!(wanted.merge(cx.shape("updates")?).is_some(), "`updates` must have shape {wanted}");
    Ok(vec![whole.into()])
}

/// `shape`, of which `updates` must hold a slice for each row of `indices`.
pub fn scatter_nd(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    scatter(cx, Shape(cx.ints("shape")?))
}

/// Like [`scatter_nd`], with the shape of `tensor`.
pub fn tensor_scatter(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    scatter(cx, cx.shape("tensor")?.clone())
}

/// The shape of `data`, with `num_segments` in the place of the axes that the ids cover.
pub fn unsorted_segments(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let ids = cx.shape("segment_ids")?;
    let (Some(data), Some(rank)) = (cx.shape("data")?.dims(), ids.rank()) else {
        return Ok(vec![Inferred::default()]);
    };
    let leading: Shape = data.iter().copied().take(rank).collect();
    ensure!(leading.merge(ids).is_some(), "the shape of `data` must start with that of the ids");
    let count = cx.ints("num_segments")?.and_then(|it| *it.first()?);
    Ok(vec![[count].iter().chain(&data[rank..]).copied().collect::<Shape>().into()])
}
