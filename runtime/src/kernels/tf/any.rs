//! The kernel of `tf.Any`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, reduce};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::AnyView::DEF, |op| Role::reduce(Reduction::Any, op));
    runtime.add(ops::AnyArgs::kernel(run))
}

fn run(args: ops::AnyArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    reduce(cpu, Reduction::Any, args.input, args.reduction_indices, args.output)
}
