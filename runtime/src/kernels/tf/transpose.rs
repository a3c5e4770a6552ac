//! The kernel of `tf.Transpose`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Window};
use opsmith_cpu::View;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::TransposeView::DEF, |op| {
        let order = op.ints(1)?;
        Role::view(move |x| permuted(x, &order))
    });
    runtime.add(ops::TransposeArgs::kernel(run))
}

fn run(args: ops::TransposeArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let order = args.perm.to_ints()?;
    Window::of(args.x).through(|x| permuted(x, &order)).copy_to(cpu, args.y)
}

fn permuted(x: View, order: &[i64]) -> View {
    x.map(|axes| -> Vec<_> {
        order.iter().map(|&axis| axes[axis.rem_euclid(axes.len() as i64) as usize]).collect()
    })
}
