//! The kernel of `tf.Concat`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around, axis_in, join};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::ConcatArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::ConcatArgs<'_, T>, cpu: &Cpu) -> ir::Result<()> {
    let shape = args.output.shape();
    let [rows, ..] = around(shape, axis_in(args.concat_dim, shape.len())?);
    join(cpu, &args.values, rows, args.output.overwrite());
    Ok(())
}
