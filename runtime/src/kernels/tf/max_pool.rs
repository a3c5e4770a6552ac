//! The kernel of `tf.MaxPool`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{numbers, pool, sliding};
use opsmith_cpu::Fold;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::MaxPoolArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::MaxPoolArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    pool(
        cpu,
        Fold::Max,
        &sliding!(args, explicit_paddings),
        &args.ksize,
        args.input,
        args.output.tensor(),
    )
}
