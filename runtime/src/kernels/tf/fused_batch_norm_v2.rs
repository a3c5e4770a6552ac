//! The kernel of `tf.FusedBatchNormV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::batch_norm;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FusedBatchNormV2Args::kernel(run))
}

fn run(args: ops::FusedBatchNormV2Args<'_, ir::Dyn, f32>, cpu: &Cpu) -> ir::Result<()> {
    batch_norm!(args, cpu)
}
