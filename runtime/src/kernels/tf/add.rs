//! The kernel of `tf.Add`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::broadcast;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AddArgs::kernel(run))
}

fn run(args: ops::AddArgs<'_, ir::BString>, cpu: &Cpu) -> ir::Result<()> {
    let shape = args.z.shape();
    let (x, y) = (broadcast(cpu, args.x.as_dyn(), shape)?, broadcast(cpu, args.y.as_dyn(), shape)?);
    let pairs = x.elements::<ir::BString>()?.iter().zip(y.elements::<ir::BString>()?);
    args.z.overwrite().iter_mut().zip(pairs).for_each(|(z, (x, y))| **z = [&x[..], y].concat());
    Ok(())
}
