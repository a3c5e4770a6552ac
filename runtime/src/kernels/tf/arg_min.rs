//! The kernel of `tf.ArgMin`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, find_extreme};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, plain T => ops::ArgMinArgs::kernel(run::<T>))
}

fn run<T: ir::Native + Copy + PartialOrd>(
    args: ops::ArgMinArgs<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    find_extreme(cpu, args.input, args.dimension, args.output, T::lt)
}
