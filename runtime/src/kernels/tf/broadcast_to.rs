//! The kernel of `tf.BroadcastTo`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BroadcastToArgs::kernel(run))
}

fn run(args: ops::BroadcastToArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let mut axes: Vec<_> = args.output.shape().iter().map(|&len| (len, 0)).collect();
    let window = Window::of(args.input).map(|own| {
        for (axis, own) in axes.iter_mut().rev().zip(own.iter().rev()).filter(|(_, own)| own.0 != 1)
        {
            *axis = *own;
        }
        axes
    });
    window.copy_to(cpu, args.output)
}
