//! The kernel of `tf.Bitcast`.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BitcastArgs::kernel(run))
}

fn run(args: ops::BitcastArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let from = args.input.bytes();
    cpu.for_each_chunk(args.output.tensor().bytes_mut()?, 64, 1, |start, to| {
        to.copy_from_slice(&from[start..][..to.len()]);
    });
    Ok(())
}
