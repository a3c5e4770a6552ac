//! The kernel of `tf.ZerosLike`.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ZerosLikeArgs::kernel(run))
}

fn run(args: ops::ZerosLikeArgs<'_, ir::BString>, _: &Cpu) -> ir::Result<()> {
    args.y.zeroed();
    Ok(())
}
