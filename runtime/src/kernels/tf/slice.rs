//! The kernel of `tf.Slice`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::SliceArgs::kernel(run))
}

fn run(args: ops::SliceArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let mut window = Window::of(args.input);
    for (axis, start) in args.begin.to_ints()?.into_iter().enumerate() {
        window = window.cut(axis, start, 1, args.output.shape()[axis]);
    }
    window.copy_to(cpu, args.output)
}
