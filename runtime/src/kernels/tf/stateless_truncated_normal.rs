//! The kernel of `tf.StatelessTruncatedNormal`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Distribution, Philox};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessTruncatedNormalArgs::kernel(run))
}

fn run(
    args: ops::StatelessTruncatedNormalArgs<'_, ir::Dyn, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let stream = Philox::of_seed(args.seed)?;
    stream.fill(cpu, Distribution::TruncatedNormal, args.output.tensor())
}
