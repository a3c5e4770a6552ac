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
pub(crate) fn find_extreme<T: Native + PartialOrd>(
    input: &Tensor<T>,
    axis: &Tensor,
    output: Output<'_, Dyn>,
    beats: impl Fn(&T, &T) -> bool,
) -> Result<()> {
    let [_, len, width] = around(input.shape(), axis_in(axis, input.shape().len())?);
    ensure!(len > 0, "an empty axis has no extreme");
    let blocks = input.data().chunks_exact((len * width).max(1));
    let lanes = blocks.flat_map(|block| (0..width).map(move |lane| &block[lane..]));
    let search = |lane: &[T]| {
        let numbers =
            lane.iter().step_by(width).zip(0..).filter(|(x, _)| x.partial_cmp(x).is_some());
        let best = numbers.reduce(|best, next| if beats(next.0, best.0) { next } else { best });
        best.map_or(0, |(_, position)| position)
    };
    write_ints(output.tensor(), lanes.map(search))
}
