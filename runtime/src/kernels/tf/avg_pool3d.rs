//! The kernel of `tf.AvgPool3D`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{pool, sliding};
use opsmith_cpu::Fold;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AvgPool3dArgs::kernel(run))
}

fn run(args: ops::AvgPool3dArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    pool(cpu, Fold::Mean, &sliding!(args), &args.ksize, args.input, args.output.tensor())
}
