//! The kernel of `tf.LogSoftmax`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Role;
use opsmith_cpu::Softmax;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::LogSoftmaxView::DEF, |op| Role::softmax(true, op));
    runtime.add(ops::LogSoftmaxArgs::kernel(run))
}

fn run(args: ops::LogSoftmaxArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let routine = Softmax::log(args.logits.dtype(), args.logits.shape())?;
    routine.run(cpu, args.logits, args.logsoftmax.tensor())
}
