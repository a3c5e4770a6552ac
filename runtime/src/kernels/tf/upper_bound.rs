//! The kernel of `tf.UpperBound`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, search};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::UpperBoundArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::UpperBoundArgs<'_, T, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let is_before = |element: &T, value: &T| value.partial_cmp(element).is_none_or(|it| it.is_ge());
    search([args.sorted_inputs, args.values], args.output.tensor(), is_before)
}
