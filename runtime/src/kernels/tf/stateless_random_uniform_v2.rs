//! The kernel of `tf.StatelessRandomUniformV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomUniformV2Args::kernel(run))
}

fn run(args: ops::StatelessRandomUniformV2Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let stream = Philox::of_parts(args.key, args.counter, args.alg)?;
    stream.fill(cpu, Distribution::Uniform, args.output.tensor())
}
