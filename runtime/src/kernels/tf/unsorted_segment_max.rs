//! The kernel of `tf.UnsortedSegmentMax`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, fold_unsorted};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::UnsortedSegmentMaxArgs::kernel(run::<T>))
}

fn run<T: Number>(
    args: ops::UnsortedSegmentMaxArgs<'_, T, ir::Dyn, ir::Dyn>,
    _: &Cpu,
) -> ir::Result<()> {
    fold_unsorted(args.data, args.segment_ids, args.output, T::LIMITS[0], T::larger)
}
