//! The kernel of `tf.SegmentMin`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, fold_sorted};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::SegmentMinArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::SegmentMinArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    fold_sorted(
        cpu,
        (args.data, None),
        args.segment_ids,
        args.output,
        T::ZERO,
        T::smaller,
        |smallest, _| smallest,
    )
}
