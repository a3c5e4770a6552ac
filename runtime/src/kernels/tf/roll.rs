//! The kernel of `tf.Roll`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around};
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::RollArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::RollArgs<'_, T, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (shape, output) = (args.input.shape(), args.output.overwrite());
    output.clone_from_slice(args.input.data());
    for (shift, axis) in args.shift.to_ints()?.into_iter().zip(args.axis.to_ints()?) {
        let [_, len, width] = around(shape, position(axis, shape.len())?);
        let moved = shift.rem_euclid(len.max(1) as i64) as usize * width;
        cpu.for_each_chunk(output, len * width, 2, |_, chunk| {
            chunk.chunks_exact_mut(len * width).for_each(|block| block.rotate_right(moved));
        });
    }
    Ok(())
}
