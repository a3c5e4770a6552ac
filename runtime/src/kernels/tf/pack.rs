//! The kernel of `tf.Pack`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around, join};
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::PackArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::PackArgs<'_, T>, cpu: &Cpu) -> ir::Result<()> {
    let shape = args.output.shape();
    let [rows, ..] = around(shape, position(args.axis, shape.len())?);
    join(cpu, &args.values, rows, args.output.overwrite());
    Ok(())
}
