//! The kernel of `tf.Unpack`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::UnpackArgs::kernel(run))
}

fn run(args: ops::UnpackArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let axis = position(args.axis, args.value.shape().len())?;
    (0..).zip(args.output).try_for_each(|(at, output)| {
        Window::of(args.value).cut(axis, at, 1, 1).copy_to(cpu, output)
    })
}
