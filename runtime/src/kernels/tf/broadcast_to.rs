//! The kernel of `tf.BroadcastTo`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Window};
use opsmith_cpu::View;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::BroadcastToView::DEF, |op| {
        let shape = op.result_shapes()?.pop()?;
        Role::view(move |input| spread(input, &shape))
    });
    runtime.add(ops::BroadcastToArgs::kernel(run))
}

fn run(args: ops::BroadcastToArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let window = Window::of(args.input).through(|input| spread(input, args.output.shape()));
    window.copy_to(cpu, args.output)
}

fn spread(input: View, shape: &[usize]) -> View {
    input.broadcast(shape).expect("the definition checks that the shape broadcasts")
}
