//! The kernel of `tf.ShapeN`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::write_ints;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ShapeNArgs::kernel(run))
}

fn run(args: ops::ShapeNArgs<'_, ir::Dyn, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    args.input.iter().zip(args.output).try_for_each(|(input, output)| {
        write_ints(output.tensor(), input.shape().iter().map(|&size| size as i64))
    })
}
