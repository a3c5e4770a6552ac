//! The kernel of `tf.Prod`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, numbers, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::ProdView::DEF, |op| Role::reduce(Reduction::Product, op));
    runtime.add(ops::ProdArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::ProdArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::Product, args.input, args.reduction_indices, args.output)
}
