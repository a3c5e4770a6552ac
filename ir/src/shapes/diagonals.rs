//! Bands of diagonals, packed as the rows of a matrix.

use opsmith_model::rule::{Inferred, ShapeContext};
use opsmith_model::{Dim, Result, Shape, bail, ensure};

/// The lowest and the highest diagonal, if both are known. Those above the main one are positive.
fn band(cx: &ShapeContext<'_>) -> Result<Option<[i64; 2]>> {
    ensure!(cx.shape("k")?.rank().is_none_or(|rank| rank <= 1), "`k` must be a scalar or a vector");
    match cx.ints("k")?.as_deref() {
        Some(&[Some(only)]) => Ok(Some([only; 2])),
        Some(&[Some(low), Some(high)]) if low <= high => Ok(Some([low, high])),
        None | Some([None] | [None, _] | [_, None]) => Ok(None),
        Some(_) => bail!("`k` must be one diagonal, or the lowest and then the highest"),
    }
}

/// The shape in which a band of `matrices` is packed.
fn packed(cx: &ShapeContext<'_>, matrices: &Shape) -> Result<Shape> {
    let (Some([batch @ .., rows, columns]), Some([low, high])) = (matrices.dims(), band(cx)?)
    else {
        return Ok(Shape::UNKNOWN);
    };
    let fits = |k: i64| k == 0 || rows.is_none_or(|it| -it < k) && columns.is_none_or(|it| k < it);
    ensure!(fits(low) && fits(high), "a diagonal lies outside the matrix");
    let len =
        rows.zip(*columns).map(|(rows, columns)| (rows + high.min(0)).min(columns - low.max(0)));
    let count = (low < high).then_some(Some(high - low + 1));
    Ok(batch.iter().copied().chain(count).chain([len]).collect())
}

/// A row for each diagonal, as long as the longest; just that row if there is one.
pub fn matrix_diag_part(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    Ok(vec![packed(cx, cx.shape("input")?)?.into()])
}

fn holding(cx: &ShapeContext<'_>, matrices: Shape) -> Result<Vec<Inferred>> {
    let wanted = packed(cx, &matrices)?;
    ensure!(wanted.merge(cx.shape("diagonal")?).is_some(), "`diagonal` must have shape {wanted}");
    Ok(vec![matrices.into()])
}

/// The shape of `input`, whose band `diagonal` must fill.
pub fn matrix_set_diag(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (mut input, diagonal) = (cx.shape("input")?.clone(), cx.shape("diagonal")?.dims());
    let is_single = cx.ints("k")?.is_some_and(|k| k.len() == 1);
    if let (Some(dims), Some([low, high])) = (diagonal, band(cx)?.or(is_single.then_some([0; 2]))) {
        let batch = &dims[..dims.len().saturating_sub(1 + usize::from(low < high))];
        let implied: Shape = batch.iter().copied().chain([None, None]).collect();
        input = input.merge(&implied).unwrap_or(input);
    }
    holding(cx, input)
}

/// Matrices of the given size, or else the least that hold the band.
pub fn matrix_diag(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (Some(dims), Some([low, high])) = (cx.shape("diagonal")?.dims(), band(cx)?) else {
        return Ok(vec![Inferred::default()]);
    };
    let Some(batch) = dims.len().checked_sub(1 + usize::from(low < high)) else {
        bail!("`diagonal` has too few axes");
    };
    let size = |name| -> Result<Dim> { Ok(cx.ints(name)?.and_then(|it| *it.first()?)) };
    let len = dims[dims.len() - 1];
    let least = [len.map(|len| len - high.min(0)), len.map(|len| len + low.max(0))];
    let sizes = match [size("num_rows")?, size("num_cols")?] {
        [Some(-1), Some(-1)] => [least[0].max(least[1]); 2],
        [Some(-1), columns] => [columns.and(least[0]), columns],
        [rows, Some(-1)] => [rows, rows.and(least[1])],
        sizes => sizes,
    };
    ensure!(sizes.iter().flatten().all(|&size| size >= 0), "a size is negative");
    holding(cx, dims[..batch].iter().copied().chain(sizes).collect())
}
