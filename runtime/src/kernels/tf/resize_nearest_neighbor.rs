//! The kernel of `tf.ResizeNearestNeighbor`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Anchors, copy_grid};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeNearestNeighborArgs::kernel(run))
}

fn run(args: ops::ResizeNearestNeighborArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors =
        Anchors { align_corners: args.align_corners, half_pixel_centers: args.half_pixel_centers };
    let shape = args.images.shape();
    let [ys, xs] = anchors.coordinates(shape, args.resized_images.shape())?;
    let [images, height, width] = [shape[0], shape[1], shape[2]];
    let steps = |coordinates: Vec<f32>, size: usize, stride: usize| {
        coordinates.into_iter().map(|at| Some(anchors.nearest_pixel(at, size) * stride)).collect()
    };
    let images = (0..images).map(|image| Some(image * height * width)).collect();
    let axes = [images, steps(ys, height, width), steps(xs, width, 1)];
    let (pixel, output) = (shape[3] * args.images.dtype().size(), args.resized_images.tensor());
    copy_grid(cpu, args.images.bytes(), pixel, output.bytes_mut()?, &axes);
    Ok(())
}
