//! The kernel of `tf.Bitcast`.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BitcastArgs::kernel(run))
}

fn run(args: ops::BitcastArgs<'_, ir::Dyn, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    args.output.tensor().bytes_mut()?.copy_from_slice(args.input.bytes());
    Ok(())
}
