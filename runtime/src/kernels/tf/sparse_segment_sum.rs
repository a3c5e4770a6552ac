//! The kernel of `tf.SparseSegmentSum`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, sum_picked};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::SparseSegmentSumArgs::kernel(run::<T>))
}

fn run<T: Number>(
    args: ops::SparseSegmentSumArgs<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    sum_picked(cpu, args.data, [args.indices, args.segment_ids], args.output, |sum, _| sum)
}
