//! The kernel of `tf.ReverseV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ReverseV2Args::kernel(run))
}

fn run(args: ops::ReverseV2Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (mut window, shape) = (Window::of(args.tensor), args.tensor.shape());
    for axis in args.axis.to_ints()? {
        let axis = position(axis, shape.len())?;
        window = window.cut(axis, shape[axis] as i64 - 1, -1, shape[axis]);
    }
    window.copy_to(cpu, args.output)
}
