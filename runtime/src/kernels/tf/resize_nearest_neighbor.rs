//! The kernel of `tf.ResizeNearestNeighbor`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Anchors, copy_rows};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeNearestNeighborArgs::kernel(run))
}

fn run(args: ops::ResizeNearestNeighborArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors =
        Anchors { align_corners: args.align_corners, half_pixel_centers: args.half_pixel_centers };
    let shape = args.images.shape();
    let [ys, xs] = anchors.coordinates(shape, args.resized_images.shape())?;
    let nearest = |at: f32, size: usize| anchors.nearest_pixel(at, size);
    let width = shape[3] * args.images.dtype().size();
    copy_rows(
        cpu,
        args.images.bytes(),
        width,
        args.resized_images.tensor().bytes_mut()?,
        |pixel| {
            let (line, x) = (pixel / xs.len(), nearest(xs[pixel % xs.len()], shape[2]));
            let (image, y) = (line / ys.len(), nearest(ys[line % ys.len()], shape[1]));
            Some((image * shape[1] + y) * shape[2] + x)
        },
    );
    Ok(())
}
