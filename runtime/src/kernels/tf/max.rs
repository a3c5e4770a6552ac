//! The kernel of `tf.Max`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, numbers, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::MaxView::DEF, |op| Role::reduce(Reduction::Max, op));
    runtime.add(ops::MaxArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::MaxArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::Max, args.input, args.reduction_indices, args.output)
}
