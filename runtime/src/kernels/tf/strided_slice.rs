//! The kernel of `tf.StridedSlice`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::strided;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StridedSliceArgs::kernel(run))
}

fn run(args: ops::StridedSliceArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    strided!(args, args.input.shape())?.window(args.input).copy_to(cpu, args.output)
}
