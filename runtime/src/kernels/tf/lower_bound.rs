//! The kernel of `tf.LowerBound`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, search};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::LowerBoundArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::LowerBoundArgs<'_, T, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    search([args.sorted_inputs, args.values], args.output.tensor(), T::lt)
}
