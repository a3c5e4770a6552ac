//! The kernel of `tf.Gather`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, gather};
use ir::shapes::GatherAxes;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::GatherArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::GatherArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    gather(cpu, args.params, args.indices, GatherAxes { axis: 0, batch: 0 }, args.output)
}
