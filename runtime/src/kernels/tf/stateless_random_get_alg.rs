//! The kernel of `tf.StatelessRandomGetAlg`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Philox;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomGetAlgArgs::kernel(run))
}

fn run(args: ops::StatelessRandomGetAlgArgs<'_>, _: &Cpu) -> ir::Result<()> {
    args.alg.overwrite().fill(Philox::ALGORITHM);
    Ok(())
}
