//! The kernel of `tf.All`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::AllView::DEF, |op| Role::reduce(Reduction::All, op));
    runtime.add(ops::AllArgs::kernel(run))
}

fn run(args: ops::AllArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::All, args.input, args.reduction_indices, args.output)
}
