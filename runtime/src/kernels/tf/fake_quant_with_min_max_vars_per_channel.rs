//! The kernel of `tf.FakeQuantWithMinMaxVarsPerChannel`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Levels;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FakeQuantWithMinMaxVarsPerChannelArgs::kernel(run))
}

fn run(args: ops::FakeQuantWithMinMaxVarsPerChannelArgs<'_>, cpu: &Cpu) -> ir::Result<()> {
    let levels = Levels { num_bits: args.num_bits, narrow_range: args.narrow_range };
    levels.round(cpu, args.inputs, [args.min, args.max], args.outputs.tensor())
}
