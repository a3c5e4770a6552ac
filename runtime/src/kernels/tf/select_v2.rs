//! The kernel of `tf.SelectV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::broadcast;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::SelectV2Args::kernel(run))
}

fn run(args: ops::SelectV2Args<'_, ir::BString>, cpu: &Cpu) -> ir::Result<()> {
    let spread = |tensor| broadcast(cpu, tensor, args.output.shape());
    let (flags, t, e) =
        (spread(args.condition.as_dyn())?, spread(args.t.as_dyn())?, spread(args.e.as_dyn())?);
    let (flags, sides) = (flags.elements::<bool>()?, [e.elements()?, t.elements()?]);
    for (at, output) in args.output.overwrite().iter_mut().enumerate() {
        output.clone_from(&sides[usize::from(flags[at])][at]);
    }
    Ok(())
}
