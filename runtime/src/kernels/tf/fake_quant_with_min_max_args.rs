//! The kernel of `tf.FakeQuantWithMinMaxArgs`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Levels;
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FakeQuantWithMinMaxArgsArgs::kernel(run))
}

fn run(args: ops::FakeQuantWithMinMaxArgsArgs<'_>, cpu: &Cpu) -> ir::Result<()> {
    ensure!(args.min < args.max, "`min` must be less than `max`");
    let levels = Levels { num_bits: args.num_bits, narrow_range: args.narrow_range };
    let range = [args.min, args.max].map(ir::Tensor::scalar);
    levels.round(cpu, args.inputs, range.each_ref(), args.outputs.tensor())
}
