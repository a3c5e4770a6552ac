//! The kernel of `tf.GatherV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, add_each, gather};
use ir::shapes::GatherAxes;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::GatherV2View::DEF, |op| {
        let (axis, batch) = (*op.ints(2)?.first()?, op.cx.attr("batch_dims").ok()?);
        Role::gather(GatherAxes::new(axis, batch, op.shape(0)?.len(), op.shape(1)?.len()).ok()?, op)
    });
    add_each!(runtime, native T => ops::GatherV2Args::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::GatherV2Args<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let (params, indices) = (args.params.shape().len(), args.indices.shape().len());
    let axes = GatherAxes::new(args.axis.to_ints()?[0], args.batch_dims, params, indices)?;
    gather(cpu, args.params, args.indices, axes, args.output)
}
