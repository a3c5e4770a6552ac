//! The kernel of `tf.SpaceToBatchND`.

use super::{Cpu, Runtime, ir, ops};
use crate::Sizes;
use crate::routines::{Border, add_each, blocks_first, pad, rearrange};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::SpaceToBatchNDArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::SpaceToBatchNDArgs<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let (block, output) = (args.block_shape.to_ints()?, args.output.tensor());
    let mut padded = ir::Tensor::zeros(T::NATIVE, &[output.len()])?;
    let paddings = [&[0, 0], &args.paddings.to_ints()?[..]].concat();
    pad(cpu, args.input, &paddings, Border::Constant(T::default()), padded.elements_mut()?)?;
    let (counts, rest) = output.shape()[1..].split_at(block.len());
    let mut shape = Sizes::from_elem(args.input.shape()[0], 1);
    shape.extend(counts.iter().zip(&block).flat_map(|(&count, &side)| [count, side as usize]));
    shape.push(rest.iter().product());
    rearrange(cpu, &padded, &shape, &blocks_first(block.len()), output)
}
