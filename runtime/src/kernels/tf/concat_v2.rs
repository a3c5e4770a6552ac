//! The kernel of `tf.ConcatV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around, axis_in, join};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::ConcatV2Args::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::ConcatV2Args<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let shape = args.output.shape();
    let [rows, ..] = around(shape, axis_in(args.axis, shape.len())?);
    join(cpu, &args.values, rows, args.output.overwrite());
    Ok(())
}
