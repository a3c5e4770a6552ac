//! The kernel of `tf.PadV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Border, add_each, admit_repeats, pad};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::PadV2Args::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::PadV2Args<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let added = args.output.shape().iter().product::<usize>().saturating_sub(args.input.len());
    admit_repeats(args.constant_values.as_dyn(), added)?;
    let border = Border::Constant(args.constant_values.data()[0].clone());
    pad(cpu, args.input, &args.paddings.to_ints()?, border, args.output.overwrite())
}
