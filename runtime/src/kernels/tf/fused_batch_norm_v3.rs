//! The kernel of `tf.FusedBatchNormV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::batch_norm;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FusedBatchNormV3Args::kernel(run))
}

fn run(args: ops::FusedBatchNormV3Args<'_, ir::Dyn, f32>, cpu: &Cpu) -> ir::Result<()> {
    args.reserve_space_3.set(ir::Tensor::scalar(0.0));
    batch_norm!(args, cpu)
}
