//! The kernel of `tf.StatelessRandomUniformFullInt`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomUniformFullIntArgs::kernel(run))
}

fn run(
    args: ops::StatelessRandomUniformFullIntArgs<'_, ir::Dyn, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let stream = Philox::of_seed(args.seed)?;
    stream.fill(cpu, Distribution::Uniform, args.output.tensor())
}
