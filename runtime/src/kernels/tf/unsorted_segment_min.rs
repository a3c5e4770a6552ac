//! The kernel of `tf.UnsortedSegmentMin`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, fold_unsorted};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::UnsortedSegmentMinArgs::kernel(run::<T>))
}

fn run<T: Number>(
    args: ops::UnsortedSegmentMinArgs<'_, T, ir::Dyn, ir::Dyn>,
    _: &Cpu,
) -> ir::Result<()> {
    fold_unsorted(args.data, args.segment_ids, args.output, T::LIMITS[1], T::smaller)
}
