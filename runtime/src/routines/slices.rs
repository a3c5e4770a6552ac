//! Reading and updating the slices that indices pick.

use super::{Number, around, ints};
use crate::Cpu;
use opsmith_cpu::Gather;
use opsmith_ir::shapes::GatherAxes;
use opsmith_ir::{OpenOutput, Output};
use opsmith_model::{BStr, DType, Native, Result, Tensor, bail, ensure};

pub(crate) fn gather<T: Native>(
    cpu: &Cpu,
    params: &Tensor<T>,
    indices: &Tensor,
    GatherAxes { axis, batch }: GatherAxes,
    output: Output<'_, T>,
) -> Result<()> {
    let routine = Gather::new(params.shape(), indices.shape(), axis, batch)?;
    if T::NATIVE == DType::String && !output.shape().contains(&0) {
        admit_gathered(params.as_dyn(), indices, GatherAxes { axis, batch })?;
    }
    routine.run(cpu, params.data(), indices, output.overwrite())
}

/// Counts the text that a gather would copy. An index that is out of range is refused later.
fn admit_gathered(params: &Tensor, indices: &Tensor, axes: GatherAxes) -> Result<()> {
    let [blocks, size, width] = super::around(params.shape(), axes.axis);
    let batches: usize = params.shape()[..axes.batch].iter().product();
    let (indices, per_batch) = (indices.to_ints()?, indices.len() / batches);
    let rows = (0..blocks).flat_map(|block| {
        let own = indices[block / (blocks / batches) * per_batch..][..per_batch].iter();
        own.filter(|it| (0..size as i64).contains(it)).map(move |&it| block * size + it as usize)
    });
    super::admit_rows(params, width, rows)
}

/// Fills each row of `output` with the row of `input` that `source` gives, or with zeros.
pub(crate) fn copy_rows<T: Native>(
    cpu: &Cpu,
    input: &[T],
    width: usize,
    output: &mut [T],
    source: impl Fn(usize) -> Option<usize> + Sync,
) {
    cpu.for_each_chunk(output, width, 1, |start, chunk| {
        for (row, output) in (start / width..).zip(chunk.chunks_exact_mut(width)) {
            match source(row) {
                Some(row) if width == 1 => output[0].clone_from(&input[row]),
                Some(row) => output.clone_from_slice(&input[row * width..][..width]),
                None => output.fill(T::default()),
            }
        }
    });
}

/// Like [`copy_rows`] for a grid of rows. Each axis lists what its positions add to the source.
pub(crate) fn copy_grid<T: Native>(
    cpu: &Cpu,
    input: &[T],
    width: usize,
    output: &mut [T],
    axes: &[Vec<Option<usize>>],
) {
    let (last, outer) = axes.split_last().expect("a grid has an axis");
    let line_len = last.len() * width;
    cpu.for_each_chunk(output, line_len, 1, |start, lines| {
        for (mut line, rows) in (start / line_len..).zip(lines.chunks_exact_mut(line_len)) {
            let first = outer.iter().rev().try_fold(0, |first, axis| {
                let at = line % axis.len();
                line /= axis.len();
                Some(first + axis[at]?)
            });
            for (row, step) in rows.chunks_exact_mut(width).zip(last) {
                match first.zip(*step) {
                    Some((first, step)) => {
                        row.clone_from_slice(&input[(first + step) * width..][..width])
                    }
                    None => row.fill(T::default()),
                }
            }
        }
    });
}

/// Slices of a tensor, as rows of one width. `None` stands for one that is left out.
pub(crate) struct Slices {
    pub rows: Vec<Option<usize>>,
    pub width: usize,
}

impl Slices {
    /// The slices of `shape` at `indices`, whose last axis holds coordinates.
    pub fn at(shape: &[usize], indices: &Tensor, policy: &BStr) -> Result<Self> {
        let is_known = ["", "DEFAULT", "ERROR", "IGNORE"].iter().any(|it| policy == it);
        ensure!(is_known, "`bad_indices_policy` must be DEFAULT, ERROR or IGNORE");
        let (&depth, outer) = indices.shape().split_last().unwrap_or((&0, &[]));
        let (count, ints) = (outer.iter().product(), ints(indices)?);
        Tensor::checked_len(opsmith_model::DType::I64, &[count])?;
        let coordinates = |at: usize| &ints[at * depth..][..depth];
        let inside =
            |index: i64, len: usize| ((index as u64) < len as u64).then_some(index as usize);
        let row = |at| {
            let mut axes = coordinates(at).iter().zip(shape);
            axes.try_fold(0, |row, (&index, &len)| Some(row * len + inside(index, len)?))
        };
        let rows: Vec<_> = match shape[..depth] {
            [len] => ints.iter().map(|&index| inside(index, len)).collect(),
            [height, width] => {
                let row = |&[y, x]: &[i64; 2]| Some(inside(y, height)? * width + inside(x, width)?);
                ints.as_chunks().0.iter().map(row).collect()
            }
            _ => (0..count).map(row).collect(),
        };
        if let Some(at) = rows.iter().position(Option::is_none).filter(|_| policy != "IGNORE") {
            bail!("index {:?} is out of range for shape {shape:?}", coordinates(at));
        }
        Ok(Self { rows, width: shape[depth..].iter().product() })
    }

    /// Changes each element of the slices of `target` by its element of `updates`, in order.
    pub fn update<T>(&self, target: &mut [T], updates: &[T], change: impl Fn(&mut T, &T)) {
        for (row, updates) in self.rows.iter().zip(updates.chunks_exact(self.width.max(1))) {
            let slice = row.map_or(&mut [][..], |row| &mut target[row * self.width..]);
            slice.iter_mut().zip(updates).for_each(|(old, update)| change(old, update));
        }
    }
}

/// The operands of a scatter.
pub(crate) struct Scatter<'a, T> {
    /// What is updated; `None` for zeros.
    pub tensor: Option<&'a Tensor<T>>,
    pub indices: &'a Tensor,
    pub updates: &'a Tensor<T>,
    pub policy: &'a BStr,
}

impl<T: Native> Scatter<'_, T> {
    pub fn run(self, output: Output<'_, T>, change: impl Fn(&mut T, &T)) -> Result<()> {
        let indices = match self.indices.shape() {
            &[rows] => &self.indices.clone().reshaped(&[rows, 1])?,
            _ => self.indices,
        };
        let (slices, output) =
            (Slices::at(output.shape(), indices, self.policy)?, output.overwrite());
        match self.tensor {
            Some(tensor) => output.clone_from_slice(tensor.data()),
            None => output.fill(T::default()),
        }
        slices.update(output, self.updates.data(), change);
        Ok(())
    }
}

/// Folds each slice of `data` into the row of `output` that its id names, beginning with `start`.
pub(crate) fn fold_unsorted<T: Number>(
    data: &Tensor<T>,
    ids: &Tensor,
    output: Output<'_, T>,
    start: T,
    combine: impl Fn(T, T) -> T,
) -> Result<()> {
    let [_, count, width] = around(output.shape(), 0);
    let row = |id: i64| {
        ensure!(id < count as i64, "id {id} is out of range for {count} segments");
        Ok(usize::try_from(id).ok())
    };
    let rows = ints(ids)?.iter().copied().map(row).collect::<Result<_>>()?;
    let output = output.overwrite();
    output.fill(start);
    Slices { rows, width }
        .update(output, data.data(), |total, &next| *total = combine(*total, next));
    Ok(())
}

/// Reduces each run of rows that share an id, column by column. An id with no row gives `absent`.
/// The rows are those of `data` in order, unless valid indices pick them.
pub(crate) fn fold_sorted<T: Number>(
    cpu: &Cpu,
    (data, picked): (&Tensor<T>, Option<&[i64]>),
    ids: &Tensor,
    output: OpenOutput<'_, T>,
    absent: T,
    combine: impl Fn(T, T) -> T + Sync,
    finish: impl Fn(T, usize) -> T + Sync,
) -> Result<()> {
    let (ids, [_, _, width]) = (ints(ids)?, around(data.shape(), 0));
    let is_valid = ids.is_sorted() && ids.first().is_none_or(|&id| id >= 0);
    ensure!(is_valid, "`segment_ids` must not be negative, and must not fall");
    let count = ids.last().map_or(0, |&last| last as usize + 1);
    let mut result = Tensor::from_fn([&[count], &data.shape()[1..]].concat(), |_| absent)?;
    let (data, cost) = (data.data(), ids.len().div_ceil(count.max(1)));
    cpu.for_each_chunk(result.data_mut(), width, cost, |start, totals| {
        let first = start / width;
        let [from, to] = [first, first + totals.len() / width]
            .map(|id| ids.partition_point(|&it| it < id as i64));
        let source = |row: usize| picked.map_or(row, |picked| picked[row] as usize);
        let mut rows = (from..to).map(|row| &data[source(row) * width..][..width]);
        for run in ids[from..to].chunk_by(i64::eq) {
            let totals = &mut totals[(run[0] as usize - first) * width..][..width];
            totals.copy_from_slice(rows.next().unwrap_or_default());
            for row in rows.by_ref().take(run.len() - 1) {
                totals
                    .iter_mut()
                    .zip(row)
                    .for_each(|(total, &next)| *total = combine(*total, next));
            }
            totals.iter_mut().for_each(|total| *total = finish(*total, run.len()));
        }
    });
    output.set(result);
    Ok(())
}
