//! The kernel of `tf.MaxPool`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{numbers, pool, sliding};
use opsmith_cpu::Fold;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    // The shape rule leaves the result open for `NCHW_VECT_C`.
    let kernel = ops::MaxPoolArgs::kernel(run).only("data_format", ["NHWC", "NCHW"]);
    runtime.add(kernel.only("T", numbers()))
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
