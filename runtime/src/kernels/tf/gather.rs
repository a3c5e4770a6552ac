//! The kernel of `tf.Gather`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, add_each, gather};
use ir::shapes::GatherAxes;

const FIRST_AXIS: GatherAxes = GatherAxes { axis: 0, batch: 0 };

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::GatherView::DEF, |op| Role::gather(FIRST_AXIS, op));
    add_each!(runtime, native T => ops::GatherArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::GatherArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    gather(cpu, args.params, args.indices, FIRST_AXIS, args.output)
}
