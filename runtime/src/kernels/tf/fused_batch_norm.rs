//! The kernel of `tf.FusedBatchNorm`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::batch_norm;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FusedBatchNormArgs::kernel(run))
}

fn run(args: ops::FusedBatchNormArgs<'_, f32>, cpu: &Cpu) -> ir::Result<()> {
    batch_norm!(args, cpu)
}
