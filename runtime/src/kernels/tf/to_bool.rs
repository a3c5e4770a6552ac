//! The kernel of `tf.ToBool`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::is_true;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ToBoolArgs::kernel(run))
}

fn run(args: ops::ToBoolArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    args.output.overwrite().fill(is_true(args.input)?);
    Ok(())
}
