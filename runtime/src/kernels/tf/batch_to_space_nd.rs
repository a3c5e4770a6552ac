//! The kernel of `tf.BatchToSpaceND`.

use super::{Cpu, Runtime, ir, ops};
use crate::Sizes;
use crate::routines::copy_grid;
use opsmith_model::with_element;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BatchToSpaceNDArgs::kernel(run))
}

fn run(args: ops::BatchToSpaceNDArgs<'_, ir::Dyn, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let block: Sizes = args.block_shape.to_ints()?.into_iter().map(|side| side as usize).collect();
    let (input, output) = (args.input, args.output.tensor());
    if output.is_empty() {
        return Ok(());
    }
    let (counts, rest) = input.shape()[1..].split_at(block.len());
    let (crops, mut stride) = (args.crops.to_ints()?, counts.iter().product::<usize>());
    let mut axes = vec![Vec::from_iter((0..output.shape()[0]).map(|image| Some(image * stride)))];
    // Each place within a block has a batch of its own.
    let mut batches = input.shape()[0] * stride;
    for (axis, &side) in block.iter().enumerate() {
        (stride, batches) = (stride / counts[axis], batches / side);
        let kept = (crops[2 * axis] as usize..).take(output.shape()[1 + axis]);
        axes.push(kept.map(|at| Some(at / side * stride + at % side * batches)).collect());
    }
    let (dtype, width) = (input.dtype(), rest.iter().product::<usize>());
    with_element!(dtype, native T => {
        copy_grid::<T>(cpu, input.elements()?, width, output.elements_mut()?, &axes);
    }, _ => copy_grid(cpu, input.bytes(), width * dtype.size(), output.bytes_mut()?, &axes));
    Ok(())
}
