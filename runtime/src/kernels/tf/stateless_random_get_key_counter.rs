//! The kernel of `tf.StatelessRandomGetKeyCounter`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Philox;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StatelessRandomGetKeyCounterArgs::kernel(run))
}

fn run(args: ops::StatelessRandomGetKeyCounterArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    Philox::of_seed(args.seed)?.write_parts(args.key.overwrite(), args.counter.overwrite());
    Ok(())
}
