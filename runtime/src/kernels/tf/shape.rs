//! The kernel of `tf.Shape`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::write_ints;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ShapeArgs::kernel(run))
}

fn run(args: ops::ShapeArgs<'_, ir::Dyn, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    write_ints(args.output.tensor(), args.input.shape().iter().map(|&size| size as i64))
}
