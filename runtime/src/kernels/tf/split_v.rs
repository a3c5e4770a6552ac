//! The kernel of `tf.SplitV`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{axis_in, split, splitting};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::SplitVView::DEF, |op| splitting(op, 0, 2));
    runtime.add(ops::SplitVArgs::kernel(run))
}

fn run(args: ops::SplitVArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    split(cpu, args.value, axis_in(args.split_dim, args.value.shape().len())?, args.output)
}
