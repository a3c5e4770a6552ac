//! The kernel of `tf.Min`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, numbers, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::MinView::DEF, |op| Role::reduce(Reduction::Min, op));
    runtime.add(ops::MinArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::MinArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::Min, args.input, args.reduction_indices, args.output)
}
