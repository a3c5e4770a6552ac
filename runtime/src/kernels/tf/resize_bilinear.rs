//! The kernel of `tf.ResizeBilinear`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Anchors, between, blend, cast};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::ResizeBilinearArgs::kernel(run))
}

fn run(args: ops::ResizeBilinearArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let anchors =
        Anchors { align_corners: args.align_corners, half_pixel_centers: args.half_pixel_centers };
    let shape = args.images.shape();
    let [ys, xs] = anchors.coordinates(shape, args.resized_images.shape())?;
    let (images, channels) = (cast(cpu, args.images, ir::DType::F32)?, shape[3]);
    let (images, line_len) = (images.elements::<f32>()?, xs.len() * channels);
    let between = |at: f32, size: usize| between(anchors.centred(at), size);
    let xs: Vec<_> = xs.into_iter().map(|x| between(x, shape[2])).collect();
    cpu.for_each_chunk(args.resized_images.overwrite(), line_len, 4, |start, lines| {
        for (line, pixels) in (start / line_len..).zip(lines.chunks_exact_mut(line_len)) {
            let (rows, down) = between(ys[line % ys.len()], shape[1]);
            let rows =
                rows.map(|y| &images[(line / ys.len() * shape[1] + y) * shape[2] * channels..]);
            for (pixel, &(columns, across)) in pixels.chunks_exact_mut(channels).zip(&xs) {
                let corners = rows.map(|row| columns.map(|x| &row[x * channels..][..channels]));
                for (at, value) in pixel.iter_mut().enumerate() {
                    *value = blend(
                        corners.map(|[left, right]| blend([left[at], right[at]], across)),
                        down,
                    );
                }
            }
        }
    });
    Ok(())
}
