//! The kernel of `tf.ResizeBicubic`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Anchors;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeBicubicArgs::kernel(run))
}

fn run(args: ops::ResizeBicubicArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors =
        Anchors { align_corners: args.align_corners, half_pixel_centers: args.half_pixel_centers };
    let resampling = anchors.bicubic(args.images.shape(), args.resized_images.shape())?;
    resampling.run(cpu, args.images, args.resized_images.tensor())
}
