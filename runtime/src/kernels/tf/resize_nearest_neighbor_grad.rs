//! The kernel of `tf.ResizeNearestNeighborGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Anchors;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeNearestNeighborGradArgs::kernel(run))
}

fn run(args: ops::ResizeNearestNeighborGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors =
        Anchors { align_corners: args.align_corners, half_pixel_centers: args.half_pixel_centers };
    let resampling = anchors.nearest(args.output.shape(), args.grads.shape())?;
    resampling.run_backward(cpu, args.grads, args.output.tensor())
}
