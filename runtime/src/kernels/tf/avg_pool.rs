//! The kernel of `tf.AvgPool`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{pool, sliding};
use opsmith_cpu::Fold;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AvgPoolArgs::kernel(run))
}

fn run(args: ops::AvgPoolArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    pool(cpu, Fold::Mean, &sliding!(args), &args.ksize, args.value, args.output.tensor())
}
