//! The kernel of `tf.Size`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::write_ints;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::SizeArgs::kernel(run))
}

fn run(args: ops::SizeArgs<'_, ir::Dyn, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    write_ints(args.output.tensor(), [args.input.len() as i64])
}
