//! The kernel of `tf.Pad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Border, add_each, pad};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::PadArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::PadArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let border = Border::Constant(T::default());
    pad(cpu, args.input, &args.paddings.to_ints()?, border, args.output.overwrite())
}
