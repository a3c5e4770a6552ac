//! The kernel of `tf.BatchToSpaceND`.

use super::{Cpu, Runtime, ir, ops};
use crate::Sizes;
use crate::routines::{Window, blocks_first, rearrange};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BatchToSpaceNDArgs::kernel(run))
}

fn run(args: ops::BatchToSpaceNDArgs<'_, ir::Dyn, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let block: Sizes = args.block_shape.to_ints()?.into_iter().map(|side| side as usize).collect();
    let (counts, rest) = args.input.shape()[1..].split_at(block.len());
    let (batch, rest) = ([args.output.shape()[0]], [rest.iter().product()]);
    let sides: Sizes = counts.iter().zip(&block).map(|(count, side)| count * side).collect();
    let mut whole = ir::Tensor::zeros(args.input.dtype(), &[&batch[..], &sides, &rest].concat())?;
    let forward = blocks_first(block.len());
    let mut order: Sizes = (0..forward.len()).collect();
    order.sort_by_key(|&axis| forward[axis]);
    rearrange(cpu, args.input, &[&block[..], &batch, counts, &rest].concat(), &order, &mut whole)?;
    let mut window = Window::of(&whole);
    for (axis, crops) in (1..).zip(args.crops.to_ints()?.chunks_exact(2)) {
        window = window.cut(axis, crops[0], 1, args.output.shape()[axis]);
    }
    window.copy_to(cpu, args.output)
}
