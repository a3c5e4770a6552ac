//! The kernel of `tf.SegmentMean`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, fold_sorted};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::SegmentMeanArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::SegmentMeanArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    fold_sorted(cpu, (args.data, None), args.segment_ids, args.output, T::ZERO, T::plus, T::over)
}
