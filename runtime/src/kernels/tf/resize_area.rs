//! The kernel of `tf.ResizeArea`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Anchors, Resampling};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeAreaArgs::kernel(run))
}

fn run(args: ops::ResizeAreaArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors = Anchors { align_corners: args.align_corners, half_pixel_centers: false };
    let (from, to) = (args.images.shape(), args.resized_images.shape());
    let starts = anchors.coordinates(from, to)?;
    let resampling = Resampling([1, 2].map(|axis| {
        let scale = anchors.scale(from[axis], to[axis]);
        let covered = |(&start, next): (&f32, usize)| {
            let end = next as f32 * scale;
            let share =
                |pixel: usize| (end.min(pixel as f32 + 1.0) - start.max(pixel as f32)) / scale;
            let pixels = start as usize..end.ceil() as usize;
            pixels.map(|pixel| (pixel.min(from[axis] - 1), share(pixel))).collect()
        };
        starts[axis - 1].iter().zip(1..).map(covered).collect()
    }));
    resampling.run(cpu, args.images, args.resized_images.tensor())
}
