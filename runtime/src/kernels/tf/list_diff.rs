//! The kernel of `tf.ListDiff`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, distinct};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::ListDiffArgs::kernel(run::<T, i32>))?;
    add_each!(runtime, native T => ops::ListDiffArgs::kernel(run::<T, i64>))
}

fn run<T: ir::Native, I: Number>(args: ops::ListDiffArgs<'_, T, I>, cpu: &Cpu) -> ir::Result<()> {
    // Among the distinct elements of both, those of `y` come first.
    let (_, numbers) = distinct(cpu, &ir::Tensor::vector([args.y.data(), args.x.data()].concat()))?;
    let (of_y, of_x) = numbers.split_at(args.y.len());
    let last = of_y.iter().max();
    let kept: Vec<_> = (0..of_x.len()).filter(|&at| Some(&of_x[at]) > last).collect();
    args.out.set(ir::Tensor::from_fn([kept.len()], |at| args.x.data()[kept[at]].clone())?);
    args.idx.set(ir::Tensor::from_fn([kept.len()], |at| I::of(kept[at]))?);
    Ok(())
}
