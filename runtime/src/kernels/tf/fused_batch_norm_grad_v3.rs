//! The kernel of `tf.FusedBatchNormGradV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::batch_norm_grad;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FusedBatchNormGradV3Args::kernel(run))
}

fn run(args: ops::FusedBatchNormGradV3Args<'_, ir::Dyn, f32>, cpu: &Cpu) -> ir::Result<()> {
    batch_norm_grad!(args, cpu, reserve_space_4, reserve_space_5)
}
