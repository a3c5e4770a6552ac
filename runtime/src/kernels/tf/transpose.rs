//! The kernel of `tf.Transpose`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::TransposeArgs::kernel(run))
}

fn run(args: ops::TransposeArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let order = args.perm.to_ints()?;
    let permuted = |axes: &[_]| -> Vec<_> {
        order.iter().map(|&axis| axes[axis.rem_euclid(axes.len() as i64) as usize]).collect()
    };
    Window::of(args.x).map(permuted).copy_to(cpu, args.y)
}
