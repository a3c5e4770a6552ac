//! The kernel of `tf.MirrorPad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Border, add_each, pad};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::MirrorPadArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::MirrorPadArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let border = Border::Mirror(usize::from(args.mode == ops::MirrorPadMode::Reflect));
    pad(cpu, args.input, &args.paddings.to_ints()?, border, args.output.overwrite())
}
