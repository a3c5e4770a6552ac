//! `GatherV2`.

use opsmith_model::rule::{Inferred, ShapeContext, position};
use opsmith_model::{Result, Shape, bail, ensure};

/// The `axis` and `batch_dims` of a gather, counted from the front.
pub struct GatherAxes {
    /// The axis of `params` that the indices select along.
    pub axis: usize,
    /// How many leading axes `params` and `indices` share.
    pub batch: usize,
}

impl GatherAxes {
    /// Checks both against the ranks of `params` and `indices`.
    pub fn new(axis: i64, batch_dims: i64, params: usize, indices: usize) -> Result<Self> {
        let axis = position(axis, params)?;
        let batch = if batch_dims < 0 { batch_dims + indices as i64 } else { batch_dims };
        let fits = (0..=axis.min(indices) as i64).contains(&batch);
        ensure!(fits, "`batch_dims` is {batch_dims}, past axis {axis} or the rank of `indices`");
        Ok(Self { axis, batch: batch as usize })
    }
}

/// The shape of `params`, with that of `indices` in the place of `axis`.
pub fn gather(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (Some(params), Some(indices)) = (cx.shape("params")?.dims(), cx.shape("indices")?.dims())
    else {
        return Ok(vec![Inferred::default()]);
    };
    let batch_dims = cx.attr("batch_dims")?;
    let Some(axis) = cx.ints("axis")?.and_then(|it| *it.first()?) else {
        // The last axis leaves room for any valid `batch_dims`.
        let batch = GatherAxes::new(-1, batch_dims, params.len(), indices.len())?.batch;
        return Ok(vec![Shape::of_rank(params.len() - 1 + indices.len() - batch).into()]);
    };
    let GatherAxes { axis, batch } =
        GatherAxes::new(axis, batch_dims, params.len(), indices.len())?;
    let leading = |dims: &[_]| Shape(Some(dims[..batch].into()));
    let Some(Shape(Some(mut dims))) = leading(params).merge(&leading(indices)) else {
        bail!("`params` and `indices` differ in their first {batch} dimensions");
    };
    dims.extend([&params[batch..axis], &indices[batch..], &params[axis + 1..]].concat());
    let ints = match (cx.ints("params")?, cx.ints("indices")?) {
        (Some(all), Some(chosen)) if params.len() == 1 => {
            Some(chosen.iter().map(|index| *all.get(usize::try_from((*index)?).ok()?)?).collect())
        }
        _ => None,
    };
    Ok(vec![Inferred { shape: Shape(Some(dims)), ints }])
}
