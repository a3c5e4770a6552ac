//! Padding, and moving blocks between axes.

use super::sliding::{Format, Images};
use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{Dim, Dims, Error, Fact, Result, Shape, ensure};

fn checked(a: Dim, b: Dim, operation: fn(i64, i64) -> Option<i64>) -> Result<Dim> {
    let overflow = || Error::invalid("a size overflows");
    a.zip(b).map(|(a, b)| operation(a, b).ok_or_else(overflow)).transpose()
}

fn times(a: Dim, b: Dim) -> Result<Dim> {
    checked(a, b, i64::checked_mul)
}

fn divided(size: Dim, block: Dim) -> Result<Dim> {
    let quotient = |(size, block)| {
        ensure!(size % block == 0, "size {size} does not divide into blocks of {block}");
        Ok(size / block)
    };
    size.zip(block).map(quotient).transpose()
}

/// The sum of each row of the input called `name`, which has two columns.
fn margins(cx: &ShapeContext<'_>, name: &str) -> Result<Option<Dims>> {
    let Some(margins) = cx.ints(name)? else {
        let rows = cx.shape(name)?.dims().and_then(|dims| usize::try_from((*dims.first()?)?).ok());
        return Ok(rows.filter(|&it| it <= Fact::MAX_INTS).map(|it| Dims::from_elem(None, it)));
    };
    ensure!(margins.iter().flatten().all(|&it| it >= 0), "`{name}` must not be negative");
    let sums = margins.chunks_exact(2).map(|pair| checked(pair[0], pair[1], i64::checked_add));
    sums.collect::<Result<_>>().map(Some)
}

/// Each size of `input`, plus its row of `paddings`.
pub fn pad(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    with_margins(cx, i64::checked_add)
}

/// The reverse of [`pad`].
pub fn unpad(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    with_margins(cx, i64::checked_sub)
}

fn with_margins(
    cx: &ShapeContext<'_>,
    change: fn(i64, i64) -> Option<i64>,
) -> Result<Vec<Inferred>> {
    let input = cx.shape("input")?;
    let Some(margins) = margins(cx, "paddings")? else {
        return Ok(vec![input.rank().map(Shape::of_rank).unwrap_or_default().into()]);
    };
    let size = |(axis, margin)| checked(input.dims().and_then(|it| it[axis]), margin, change);
    Ok(vec![margins.into_iter().enumerate().map(size).collect::<Result<Shape>>()?.into()])
}

/// `input`, with a `batch` from its own and the block's volume, and each `spatial` size from its
/// own, the block's and the margin.
fn with_blocks(
    cx: &ShapeContext<'_>,
    margins_name: &str,
    batch: fn(Dim, Dim) -> Result<Dim>,
    spatial: fn(Dim, Dim, Dim) -> Result<Dim>,
) -> Result<Vec<Inferred>> {
    let input = cx.shape("input")?;
    let (Some(mut dims), Some(block)) = (input.0.clone(), cx.ints("block_shape")?) else {
        return Ok(vec![input.rank().map(Shape::of_rank).unwrap_or_default().into()]);
    };
    let margins = margins(cx, margins_name)?.unwrap_or_else(|| Dims::from_elem(None, block.len()));
    ensure!(block.iter().flatten().all(|&it| it > 0), "`block_shape` must be positive");
    ensure!(block.len() < dims.len(), "`input` needs a batch axis, and one for each of the block");
    dims[0] = batch(dims[0], block.iter().copied().try_fold(Some(1), times)?)?;
    for ((dim, block), margin) in dims[1..].iter_mut().zip(block).zip(margins) {
        *dim = spatial(*dim, block, margin)?;
    }
    Ok(vec![Shape(Some(dims)).into()])
}

/// The padded sizes over the block's, and a batch that is larger by the block's volume.
pub fn space_to_batch(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    with_blocks(cx, "paddings", times, |size, block, margin| {
        divided(checked(size, margin, i64::checked_add)?, block)
    })
}

/// The reverse of [`space_to_batch`].
pub fn batch_to_space(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    with_blocks(cx, "crops", divided, |size, block, margin| {
        checked(times(size, block)?, margin, i64::checked_sub)
    })
}

/// `input`, with each side and the channels scaled by the block's side and area.
fn with_squares(
    cx: &ShapeContext<'_>,
    [side, area]: [fn(Dim, Dim) -> Result<Dim>; 2],
) -> Result<Vec<Inferred>> {
    let (format, block) = (Format::of(cx.attr("data_format")?), cx.attr("block_size")?);
    if format == Format::Packed {
        return Ok(vec![Shape::of_rank(5).into()]);
    }
    let Images { batch, spatial, channels } = format.split(cx.shape("input")?, 2)?;
    let spatial = spatial.into_iter().map(|size| side(size, block)).collect::<Result<_>>()?;
    let channels = area(channels, times(block, block)?)?;
    Ok(vec![format.join(Images { batch, spatial, channels }).into()])
}

/// A pixel for each block, with the channels of all that it holds.
pub fn space_to_depth(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    with_squares(cx, [divided, times])
}

/// The reverse of [`space_to_depth`].
pub fn depth_to_space(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    with_squares(cx, [times, divided])
}
