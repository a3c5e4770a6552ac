//! The kernel of `tf.Mean`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, numbers, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::MeanView::DEF, |op| Role::reduce(Reduction::Mean, op));
    runtime.add(ops::MeanArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::MeanArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::Mean, args.input, args.reduction_indices, args.output)
}
