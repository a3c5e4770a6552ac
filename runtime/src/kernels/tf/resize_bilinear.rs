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
    let stretch = |row: usize, line: &mut [f32]| {
        let row = &images[row * shape[2] * channels..];
        for (pixel, &(columns, across)) in line.chunks_exact_mut(channels).zip(&xs) {
            let [left, right] = columns.map(|x| &row[x * channels..][..channels]);
            for ((value, &left), &right) in pixel.iter_mut().zip(left).zip(right) {
                *value = blend([left, right], across);
            }
        }
    };
    cpu.for_each_chunk(args.resized_images.overwrite(), line_len, 4, |start, lines| {
        // The last even row and the last odd one, stretched: neighbouring lines share them.
        let mut stretched = [(); 2].map(|()| (None, vec![0.0; line_len]));
        for (line, values) in (start / line_len..).zip(lines.chunks_exact_mut(line_len)) {
            let (rows, down) = between(ys[line % ys.len()], shape[1]);
            let rows = rows.map(|y| line / ys.len() * shape[1] + y);
            for row in rows {
                let (held, line) = &mut stretched[row % 2];
                if held.replace(row) != Some(row) {
                    stretch(row, line);
                }
            }
            let [above, below] = rows.map(|row| &stretched[row % 2].1);
            for ((value, &above), &below) in values.iter_mut().zip(above).zip(below) {
                *value = blend([above, below], down);
            }
        }
    });
    Ok(())
}
