//! The kernel of `tf.UniqueWithCounts`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, cast, distinct, write_ints};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::UniqueWithCountsArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::UniqueWithCountsArgs<'_, T, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let ((y, positions), idx) = (distinct(cpu, args.x)?, args.idx.tensor());
    let mut counts = vec![0i64; y.len()];
    positions.iter().for_each(|&position| counts[position as usize] += 1);
    args.y.set(y);
    args.count.set(cast(cpu, ir::Tensor::vector(counts).as_dyn(), idx.dtype())?);
    write_ints(idx, positions)
}
