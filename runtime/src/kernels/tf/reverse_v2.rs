//! The kernel of `tf.ReverseV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Window};
use opsmith_cpu::View;
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::ReverseV2View::DEF, |op| {
        let axes = op.axes(1, 0)?;
        Role::view(move |tensor| reversed(tensor, &axes))
    });
    runtime.add(ops::ReverseV2Args::kernel(run))
}

fn run(args: ops::ReverseV2Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let axes =
        args.axis.to_ints()?.into_iter().map(|axis| position(axis, args.tensor.shape().len()));
    let axes = axes.collect::<ir::Result<Vec<_>>>()?;
    Window::of(args.tensor).through(|tensor| reversed(tensor, &axes)).copy_to(cpu, args.output)
}

fn reversed(tensor: View, axes: &[usize]) -> View {
    let shape = tensor.shape();
    axes.iter().fold(tensor, |view, &axis| view.cut(axis, shape[axis] as i64 - 1, -1, shape[axis]))
}
