//! The kernel of `tf.MatrixBandPart`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::MatrixBandPartArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::MatrixBandPartArgs<'_, T, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let (shape, input) = (args.input.shape(), args.input.data());
    let [_, height, width] = around(shape, shape.len() - 2);
    let reach = |diagonals: i64| usize::try_from(diagonals).unwrap_or(height.max(width));
    let (lower, upper) = (reach(args.num_lower.to_ints()?[0]), reach(args.num_upper.to_ints()?[0]));
    for (row, band) in args.band.zeroed().chunks_exact_mut(width.max(1)).enumerate() {
        let kept =
            (row % height).saturating_sub(lower).min(width)..(row % height + upper + 1).min(width);
        band[kept.clone()].clone_from_slice(&input[row * width..][kept]);
    }
    Ok(())
}
