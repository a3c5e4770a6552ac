//! The kernel of `tf.Rank`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::write_ints;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::RankArgs::kernel(run))
}

fn run(args: ops::RankArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    write_ints(args.output.tensor(), [args.input.shape().len() as i64])
}
