//! The kernel of `tf.ResizeBilinearGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Anchors;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeBilinearGradArgs::kernel(run))
}

fn run(args: ops::ResizeBilinearGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors =
        Anchors { align_corners: args.align_corners, half_pixel_centers: args.half_pixel_centers };
    let resampling = anchors.bilinear(args.output.shape(), args.grads.shape())?;
    resampling.run_backward(cpu, args.grads.as_dyn(), args.output.tensor())
}
