//! The kernel of `tf.StatelessRandomNormalV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomNormalV2Args::kernel(run))
}

fn run(args: ops::StatelessRandomNormalV2Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let stream = Philox::of_parts(args.key, args.counter, args.alg)?;
    stream.fill(cpu, Distribution::Normal, args.output.tensor())
}
