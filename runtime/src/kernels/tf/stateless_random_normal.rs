//! The kernel of `tf.StatelessRandomNormal`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomNormalArgs::kernel(run))
}

fn run(
    args: ops::StatelessRandomNormalArgs<'_, ir::Dyn, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let stream = Philox::of_seed(args.seed)?;
    stream.fill(cpu, Distribution::Normal, args.output.tensor())
}
