//! The kernel of `tf.StatelessRandomGetKeyCounterAlg`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Philox;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomGetKeyCounterAlgArgs::kernel(run))
}

fn run(args: ops::StatelessRandomGetKeyCounterAlgArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    Philox::of_seed(args.seed)?.write_parts(args.key.overwrite(), args.counter.overwrite());
    args.alg.overwrite().fill(Philox::ALGORITHM);
    Ok(())
}
