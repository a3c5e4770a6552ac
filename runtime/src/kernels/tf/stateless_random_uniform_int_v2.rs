//! The kernel of `tf.StatelessRandomUniformIntV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomUniformIntV2Args::kernel(run))
}

fn run(
    args: ops::StatelessRandomUniformIntV2Args<'_, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let stream = Philox::of_parts(args.key, args.counter, args.alg)?;
    stream.fill(cpu, Distribution::Between(args.minval, args.maxval), args.output.tensor())
}
