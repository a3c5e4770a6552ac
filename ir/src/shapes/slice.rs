//! `Slice`, `StridedSlice` and `SplitV`.

use opsmith_model::rule::{Inferred, ShapeContext, position};
use opsmith_model::{Dim, Dims, Result, Shape, bail, ensure};

/// The elements of vectors that have one length; `None` if none of them tells it.
fn vectors<const N: usize>(cx: &ShapeContext<'_>, names: [&str; N]) -> Result<Option<[Dims; N]>> {
    let mut found = names.map(|_| None);
    for (ints, name) in found.iter_mut().zip(names) {
        *ints = cx.ints(name)?;
    }
    let len = found.iter().flatten().map(Dims::len).next();
    Ok(len.map(|len| found.map(|ints| ints.unwrap_or_else(|| Dims::from_elem(None, len)))))
}

/// `size`, where a -1 stands for all that is left after `begin`.
pub fn slice(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let Some([begin, size]) = vectors(cx, ["begin", "size"])? else {
        return Ok(vec![cx.shape("input")?.rank().map(Shape::of_rank).unwrap_or_default().into()]);
    };
    let Some(Shape(Some(dims))) = cx.shape("input")?.merge(&Shape::of_rank(size.len())) else {
        bail!("`begin` and `size` need one element for each axis of `input`");
    };
    let sizes = dims.iter().zip(&begin).zip(size).map(|((&dim, &begin), size)| {
        let left = dim.zip(begin).map(|(dim, begin)| dim.saturating_sub(begin));
        let fits =
            begin.is_none_or(|it| it >= 0) && left.is_none_or(|it| it >= size.unwrap_or(0).max(0));
        ensure!(fits && size.is_none_or(|it| it >= -1), "the slice does not lie inside `input`");
        Ok(if size == Some(-1) { left } else { size })
    });
    let shape: Shape = sizes.collect::<Result<_>>()?;
    let ints = match (&begin[..], shape.dims(), cx.ints("input")?) {
        (&[Some(begin)], Some(&[Some(len)]), Some(all)) => {
            Some(all[begin as usize..][..len as usize].into())
        }
        _ => None,
    };
    Ok(vec![Inferred { shape, ints }])
}

/// One shape for each of `size_splits`, where a -1 stands for all that the others leave.
pub fn split_v(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let parts = cx.attr::<i64>("num_split")? as usize;
    let axis = cx.ints("split_dim")?.and_then(|it| *it.first()?);
    let (Some(dims), Some(axis)) = (cx.shape("value")?.dims(), axis) else {
        let shape = cx.shape("value")?.rank().map(Shape::of_rank).unwrap_or_default();
        return Ok(vec![shape.into(); parts]);
    };
    let axis = position(axis, dims.len())?;
    let sizes = cx.ints("size_splits")?.unwrap_or_else(|| Dims::from_elem(None, parts));
    let is_open = |size: &Dim| *size == Some(-1);
    let open = sizes.iter().filter(|size| is_open(size)).count();
    ensure!(open <= 1, "only one of `size_splits` may be -1");
    let mut given = sizes.iter().filter(|size| !is_open(size));
    let left =
        dims[axis].and_then(|dim| given.try_fold(dim, |left, &it| Some(left.saturating_sub(it?))));
    let adds_up = left.is_none_or(|left| left == 0 || (left > 0 && open == 1));
    ensure!(adds_up, "`size_splits` does not add up to the size of axis {axis}");
    let part = |size: &Dim| {
        let mut dims = Dims::from_slice(dims);
        dims[axis] = if is_open(size) { left } else { *size };
        Shape(Some(dims)).into()
    };
    Ok(sizes.iter().map(part).collect())
}

/// The arguments of a `StridedSlice`: NumPy's `input[a:b:c, ..., None, i]`.
pub struct StridedSlice {
    /// Where each part of the index starts.
    pub begin: Dims,
    /// Where each ends.
    pub end: Dims,
    /// The step of each.
    pub strides: Dims,
    /// The masks `begin`, `end`, `ellipsis`, `new_axis` and `shrink_axis`: a bit for each part.
    pub masks: [i64; 5],
}

/// What a slice takes from one axis.
#[derive(Clone, Copy)]
pub struct Cut {
    /// The first position.
    pub start: Dim,
    /// The distance between positions.
    pub step: Dim,
    /// How many positions.
    pub len: Dim,
}

impl StridedSlice {
    /// What is taken from each axis of the input, and the shape of the result.
    pub fn resolve(&self, dims: &[Dim]) -> Result<(Vec<Cut>, Shape)> {
        let [_, _, ellipsis, new_axis, shrink] = self.masks;
        let parts = self.strides.len();
        let ellipses = (0..parts).filter(|&part| bit(ellipsis, part)).count();
        ensure!(ellipses <= 1, "a slice has at most one ellipsis");
        let indexed = (0..parts).filter(|&part| !bit(ellipsis | new_axis, part)).count();
        ensure!(indexed <= dims.len(), "{indexed} indices are too many for rank {}", dims.len());

        let (mut cuts, mut shape) = (Vec::with_capacity(dims.len()), Dims::new());
        // With no ellipsis, one is implied after the last part.
        for part in 0..parts + 1 - ellipses {
            if part == parts || bit(ellipsis, part) {
                let whole = &dims[cuts.len()..][..dims.len() - indexed];
                cuts.extend(whole.iter().map(|&len| Cut { start: Some(0), step: Some(1), len }));
                shape.extend_from_slice(whole);
            } else if bit(new_axis, part) {
                shape.push(Some(1));
            } else if bit(shrink, part) {
                cuts.push(self.index(part, dims[cuts.len()])?);
            } else {
                let cut = self.range(part, dims[cuts.len()])?;
                shape.push(cut.len);
                cuts.push(cut);
            }
        }
        Ok((cuts, Shape(Some(shape))))
    }

    fn index(&self, part: usize, dim: Dim) -> Result<Cut> {
        ensure!(
            self.strides[part].is_none_or(|step| step > 0),
            "an index takes only a positive stride"
        );
        let start = self.begin[part].zip(dim).map(|(index, dim)| {
            ensure!((-dim..dim).contains(&index), "index {index} is out of range for size {dim}");
            Ok(index.rem_euclid(dim))
        });
        Ok(Cut { start: start.transpose()?, step: Some(1), len: Some(1) })
    }

    fn range(&self, part: usize, dim: Dim) -> Result<Cut> {
        let step = self.strides[part];
        ensure!(step != Some(0), "a stride must not be 0");
        let (Some(dim), Some(stride)) = (dim, step) else {
            return Ok(Cut { start: None, step, len: None });
        };
        let (first, past) = if stride > 0 { (0, dim) } else { (dim - 1, -1) };
        let bound = |index: Dim, mask: i64, open: i64| match index {
            _ if bit(mask, part) => Some(open),
            Some(index @ ..0) => Some((index + dim).clamp(first.min(past), first.max(past))),
            index => Some(index?.clamp(first.min(past), first.max(past))),
        };
        let start = bound(self.begin[part], self.masks[0], first);
        let end = bound(self.end[part], self.masks[1], past);
        let span =
            start.zip(end).map(|(start, end)| ((end - start) * stride.signum()).max(0) as u64);
        Ok(Cut { start, step, len: span.map(|span| span.div_ceil(stride.unsigned_abs()) as i64) })
    }
}

fn bit(mask: i64, part: usize) -> bool {
    part < 64 && mask >> part & 1 == 1
}

/// The shape of a `StridedSlice`, and its elements where it cuts a shape vector.
pub fn strided_slice(cx: &ShapeContext<'_>) -> Result<Vec<Inferred>> {
    let (Some(dims), Some([begin, end, strides])) =
        (cx.shape("input")?.dims(), vectors(cx, ["begin", "end", "strides"])?)
    else {
        return Ok(vec![Inferred::default()]);
    };
    let masks = [
        cx.attr("begin_mask")?,
        cx.attr("end_mask")?,
        cx.attr("ellipsis_mask")?,
        cx.attr("new_axis_mask")?,
        cx.attr("shrink_axis_mask")?,
    ];
    let (cuts, shape) = StridedSlice { begin, end, strides, masks }.resolve(dims)?;
    let ints = match (&cuts[..], cx.ints("input")?) {
        (&[Cut { start: Some(start), step: Some(step), len: Some(len) }], Some(all)) => {
            Some((0..len).map(|at| all[(start + at * step) as usize]).collect())
        }
        _ => None,
    };
    Ok(vec![Inferred { shape, ints }])
}
