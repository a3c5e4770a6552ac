//! The kernel of `tf.Split`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{axis_in, split, splitting};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::SplitView::DEF, |op| splitting(op, 1, 0));
    runtime.add(ops::SplitArgs::kernel(run))
}

fn run(args: ops::SplitArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    split(cpu, args.value, axis_in(args.split_dim, args.value.shape().len())?, args.output)
}
