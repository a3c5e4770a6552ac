//! The kernel of `tf.StatelessRandomUniformInt`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomUniformIntArgs::kernel(run))
}

fn run(
    args: ops::StatelessRandomUniformIntArgs<'_, ir::Dyn, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let stream = Philox::of_seed(args.seed)?;
    stream.fill(cpu, Distribution::Between(args.minval, args.maxval), args.output.tensor())
}
