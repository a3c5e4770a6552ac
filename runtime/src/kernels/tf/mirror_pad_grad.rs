//! The kernel of `tf.MirrorPadGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, Slices, add_each, around, mirrored};
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::MirrorPadGradArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::MirrorPadGradArgs<'_, T, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let skipped = usize::from(args.mode == ops::MirrorPadGradMode::Reflect);
    let mut folded = args.input.clone();
    for (axis, &[before, after]) in args.paddings.to_ints()?.as_chunks().0.iter().enumerate() {
        let (size, [_, len, width]) = (args.output.shape()[axis], around(folded.shape(), axis));
        let fits = before.max(after) as usize + skipped <= size;
        ensure!(fits, "a mirrored border cannot be wider than what it mirrors");
        if len == size {
            continue;
        }
        let shape = [&folded.shape()[..axis], &[size], &folded.shape()[axis + 1..]].concat();
        let mut sums = ir::Tensor::from_fn(shape, |_| T::ZERO)?;
        let rows = (0..folded.len() / width.max(1)).map(|row| {
            Some(row / len * size + mirrored(row % len, size, before as usize, skipped))
        });
        Slices { rows: rows.collect(), width }
            .update(sums.data_mut(), folded.data(), |sum, &x| *sum = sum.plus(x));
        folded = sums;
    }
    args.output.set(folded);
    Ok(())
}
