//! The kernel of `tf.ConcatOffset`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{axis_in, write_ints};
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ConcatOffsetArgs::kernel(run))
}

fn run(args: ops::ConcatOffsetArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let first = args.shape[0].to_ints()?;
    let (axis, mut start) = (axis_in(args.concat_dim, first.len())?, 0i64);
    for (shape, offset) in args.shape.iter().zip(args.offset) {
        let shape = shape.to_ints()?;
        let agrees = (0..first.len()).all(|at| at == axis || shape[at] == first[at]);
        ensure!(agrees, "shapes {first:?} and {shape:?} differ in another axis than {axis}");
        write_ints(offset.tensor(), (0..first.len()).map(|at| if at == axis { start } else { 0 }))?;
        start = start.saturating_add(shape[axis]);
    }
    Ok(())
}
