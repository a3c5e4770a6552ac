//! The kernel of `tf.UnsortedSegmentSum`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, fold_unsorted};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::UnsortedSegmentSumArgs::kernel(run::<T>))
}

fn run<T: Number>(
    args: ops::UnsortedSegmentSumArgs<'_, T, ir::Dyn, ir::Dyn>,
    _: &Cpu,
) -> ir::Result<()> {
    fold_unsorted(args.data, args.segment_ids, args.output, T::ZERO, T::plus)
}
