//! The kernel of `tf.Sum`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, numbers, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::SumView::DEF, |op| Role::reduce(Reduction::Sum, op));
    runtime.add(ops::SumArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::SumArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::Sum, args.input, args.reduction_indices, args.output)
}
