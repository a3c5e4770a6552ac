//! The kernel of `tf.GatherV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, gather};
use ir::shapes::GatherAxes;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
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
