//! The kernel of `tf.SpaceToBatchND`.

use super::{Cpu, Runtime, ir, ops};
use crate::Sizes;
use crate::routines::{add_each, copy_grid};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::SpaceToBatchNDArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::SpaceToBatchNDArgs<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let (block, paddings) = (args.block_shape.to_ints()?, args.paddings.to_ints()?);
    let (shape, counts) = (args.input.shape(), Sizes::from_slice(&args.output.shape()[1..]));
    let output = args.output.overwrite();
    if args.input.is_empty() {
        output.fill(T::default());
        return Ok(());
    }
    let (sides, rest) = shape[1..].split_at(block.len());
    let places = block.iter().product::<i64>() as usize;
    // Each place within a block has a batch of its own.
    for (mut place, batch) in output.chunks_exact_mut(output.len() / places).enumerate() {
        let (mut axes, mut stride) = (Vec::new(), 1);
        for axis in (0..block.len()).rev() {
            let (side, before) = (block[axis] as usize, paddings[2 * axis] as usize);
            let step = |count: usize| {
                let at = (count * side + place % side).checked_sub(before)?;
                (at < sides[axis]).then_some(at * stride)
            };
            axes.push((0..counts[axis]).map(step).collect());
            (place, stride) = (place / side, stride * sides[axis]);
        }
        axes.push((0..shape[0]).map(|image| Some(image * stride)).collect());
        axes.reverse();
        copy_grid(cpu, args.input.data(), rest.iter().product(), batch, &axes);
    }
    Ok(())
}
