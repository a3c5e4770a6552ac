//! The kernel of `tf.Fill`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FillArgs::kernel(run))
}

fn run(args: ops::FillArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let len = args.output.shape().iter().product();
    Window::of(args.value).map(|_| [(len, 0)]).copy_to(cpu, args.output)
}
