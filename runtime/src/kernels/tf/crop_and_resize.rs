//! The kernel of `tf.CropAndResize`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{between, blend, cast};
use opsmith_model::{bail, ensure};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::CropAndResizeArgs::kernel(run))
}

fn run(args: ops::CropAndResizeArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (&[batch, height, width, channels], &[_, rows, columns, _]) =
        (args.image.shape(), args.crops.shape())
    else {
        unreachable!("the signature gives both rank 4")
    };
    ensure!(rows > 0 && columns > 0, "`crop_size` must be positive");
    ensure!(args.boxes.data().iter().all(|it| it.is_finite()), "`boxes` must be finite");
    if let Some(index) =
        args.box_ind.data().iter().find(|&&it| !(0..batch as i64).contains(&it.into()))
    {
        bail!("index {index} is out of range for {batch} images");
    }
    let images = cast(cpu, args.image, ir::DType::F32)?.typed::<f32>()?;
    let images = images.data();
    // The pixels around the sample `at` of `len` from `start` to `end`, unless it lies outside.
    let sample = |[start, end]: [f32; 2], at: usize, len: usize, size: usize| {
        let last = (size - 1) as f32;
        let place = match len {
            1 => 0.5 * (start + end) * last,
            _ => start * last + at as f32 * ((end - start) * last / (len - 1) as f32),
        };
        let is_nearest = args.method == ops::CropAndResizeMethod::Nearest;
        (0.0..=last)
            .contains(&place)
            .then(|| between(if is_nearest { place.round() } else { place }, size))
    };
    cpu.for_each_chunk(args.crops.overwrite(), channels, 8, |start, pixels| {
        for (at, pixel) in (start / channels..).zip(pixels.chunks_exact_mut(channels)) {
            let crop = at / columns / rows;
            let [top, left, bottom, right] = args.boxes.data().as_chunks().0[crop];
            let down = sample([top, bottom], at / columns % rows, rows, height);
            let Some(((ys, down), (xs, across))) =
                down.zip(sample([left, right], at % columns, columns, width))
            else {
                pixel.fill(args.extrapolation_value);
                continue;
            };
            let image = args.box_ind.data()[crop] as usize * height;
            let [[a, b], [c, d]] =
                ys.map(|y| xs.map(|x| &images[((image + y) * width + x) * channels..]));
            for (value, ((&a, &b), (&c, &d))) in
                pixel.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d)))
            {
                *value = blend([blend([a, b], across), blend([c, d], across)], down);
            }
        }
    });
    Ok(())
}
