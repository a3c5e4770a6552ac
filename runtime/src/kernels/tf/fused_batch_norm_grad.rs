//! The kernel of `tf.FusedBatchNormGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::batch_norm_grad;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FusedBatchNormGradArgs::kernel(run))
}

fn run(args: ops::FusedBatchNormGradArgs<'_, f32>, cpu: &Cpu) -> ir::Result<()> {
    batch_norm_grad!(args, cpu, reserve_space_3, reserve_space_4)
}
