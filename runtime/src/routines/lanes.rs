//! Work along one axis: scans, and searches for an extreme.

use super::{Number, around, axis_in, write_ints};
use crate::Cpu;
use opsmith_ir::Output;
use opsmith_model::{Dyn, Native, Result, Tensor, ensure};

/// A running total along an axis.
pub(crate) struct Scan<'a> {
    pub axis: &'a Tensor,
    /// Whether each total leaves out its own element.
    pub exclusive: bool,
    pub reverse: bool,
}

impl Scan<'_> {
    pub fn run<T: Number>(
        self,
        cpu: &Cpu,
        x: &Tensor<T>,
        out: Output<'_, T>,
        start: T,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Result<()> {
        let [_, len, width] = around(x.shape(), axis_in(self.axis, x.shape().len())?);
        let (x, size) = (x.data(), (len * width).max(1));
        cpu.for_each_chunk(out.overwrite(), size, 4, |first, chunk| {
            let mut totals = vec![start; width];
            for (out, x) in chunk.chunks_exact_mut(size).zip(x[first..].chunks_exact(size)) {
                totals.fill(start);
                for step in 0..len {
                    let row = width * if self.reverse { len - 1 - step } else { step };
                    for ((total, out), &x) in totals.iter_mut().zip(&mut out[row..]).zip(&x[row..])
                    {
                        let before = std::mem::replace(total, combine(*total, x));
                        *out = if self.exclusive { before } else { *total };
                    }
                }
            }
        });
        Ok(())
    }
}

/// Writes the position of the first element along an axis that no other `beats`. NaN never wins.
pub(crate) fn find_extreme<T: Native + Copy + PartialOrd>(
    cpu: &Cpu,
    input: &Tensor<T>,
    axis: &Tensor,
    output: Output<'_, Dyn>,
    beats: impl Fn(&T, &T) -> bool + Sync,
) -> Result<()> {
    let [blocks, len, width] = around(input.shape(), axis_in(axis, input.shape().len())?);
    ensure!(len > 0, "an empty axis has no extreme");
    let (input, mut positions) = (input.data(), vec![0; blocks * width]);
    cpu.for_each_chunk(&mut positions, 1, len, |mut start, mut positions| {
        while !positions.is_empty() {
            let (block, lane) = (start / width, start % width);
            let rows = &input[block * len * width..][lane..len * width];
            let found =
                positions.split_off_mut(..positions.len().min(width - lane)).unwrap_or_default();
            match width {
                1 => found[0] = extreme_of_row(rows, &beats).unwrap_or(0) as i64,
                _ => extremes_of_columns(rows.chunks(width), found, &beats),
            }
            start += found.len();
        }
    });
    write_ints(output.tensor(), positions)
}

fn is_number<T: PartialOrd>(x: &T) -> bool {
    x.partial_cmp(x).is_some()
}

/// Finds the value and then its place, each in a loop that the compiler vectorizes.
fn extreme_of_row<T: Copy + PartialOrd>(
    row: &[T],
    beats: impl Fn(&T, &T) -> bool,
) -> Option<usize> {
    const LANES: usize = 16;
    let better = |best: T, next: &T| if beats(next, &best) { *next } else { best };
    let (chunks, rest) = row.as_chunks::<LANES>();
    let first = [row.iter().copied().find(is_number)?; LANES];
    let lanes = chunks
        .iter()
        .fold(first, |best, next| std::array::from_fn(|at| better(best[at], &next[at])));
    let best = lanes.iter().chain(rest).fold(first[0], better);
    let lacks = |chunk: &&[T; LANES]| chunk.iter().fold(true, |lacks, x| lacks & (*x != best));
    let skipped = LANES * chunks.iter().take_while(lacks).count();
    Some(skipped + row[skipped..].iter().position(|x| *x == best)?)
}

fn extremes_of_columns<'a, T: Copy + PartialOrd + 'a>(
    mut rows: impl Iterator<Item = &'a [T]>,
    positions: &mut [i64],
    beats: impl Fn(&T, &T) -> bool,
) {
    let mut best = rows.next().unwrap_or_default()[..positions.len()].to_vec();
    for (at, row) in (1..).zip(rows) {
        for ((best, position), x) in best.iter_mut().zip(&mut *positions).zip(row) {
            let wins = beats(x, best) | (is_number(x) & !is_number(best));
            (*best, *position) = if wins { (*x, at) } else { (*best, *position) };
        }
    }
}
