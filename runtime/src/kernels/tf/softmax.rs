//! The kernel of `tf.Softmax`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Role;
use opsmith_cpu::Softmax;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::SoftmaxView::DEF, |op| Role::softmax(false, op));
    runtime.add(ops::SoftmaxArgs::kernel(run))
}

fn run(args: ops::SoftmaxArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    Softmax::new(args.logits.dtype(), args.logits.shape())?.run(
        cpu,
        args.logits,
        args.softmax.tensor(),
    )
}
