//! The kernel of `tf.ParallelDynamicStitch`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, stitch};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::ParallelDynamicStitchArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::ParallelDynamicStitchArgs<'_, T>, _: &Cpu) -> ir::Result<()> {
    stitch(&args.indices, &args.data).map(|merged| args.merged.set(merged))
}
