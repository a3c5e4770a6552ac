//! Resizing as a weighted sum of pixels, first down and then across.

use super::{Anchors, Number, around, cast, cast_into};
use crate::Cpu;
use opsmith_model::{DType, Result, Tensor, ensure};

/// The positions along an axis that make up one new position, with their weights.
pub(crate) type Taps = Vec<(usize, f32)>;

/// The taps of each new row, and of each new column.
pub(crate) struct Resampling(pub [Vec<Taps>; 2]);

/// TensorFlow looks up cubic weights in a table with this many steps for each pixel.
const CUBIC_STEPS: f32 = 1024.0;

/// Keys' cubic kernel with the parameter `a`, at a distance of at most 2.
pub(crate) fn cubic(a: f32, x: f32) -> f32 {
    match x <= 1.0 {
        true => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        false => ((a * x - 5.0 * a) * x + 8.0 * a) * x - 4.0 * a,
    }
}

/// Makes the weights add up to 1.
pub(crate) fn normalized(mut taps: Taps) -> Taps {
    let total: f32 = taps.iter().map(|tap| tap.1).sum();
    if total.abs() >= 1000.0 * f32::MIN_POSITIVE {
        taps.iter_mut().for_each(|tap| tap.1 /= total);
    }
    taps
}

impl Anchors {
    /// `taps` is given where a new position lies in the original, and the size of that.
    fn resampling(
        self,
        from: &[usize],
        to: &[usize],
        taps: impl Fn(f32, usize) -> Taps,
    ) -> Result<Resampling> {
        ensure!(
            !(self.align_corners && self.half_pixel_centers),
            "only one of the anchors may be set"
        );
        ensure!(from[1] > 0 && from[2] > 0, "the images must have pixels");
        let [ys, xs] = self.coordinates(from, to)?;
        let along = |places: Vec<f32>, size| places.into_iter().map(|at| taps(at, size)).collect();
        Ok(Resampling([along(ys, from[1]), along(xs, from[2])]))
    }

    /// From a place among the pixels' edges to one among their centres.
    pub fn centred(self, at: f32) -> f32 {
        if self.half_pixel_centers { at - 0.5 } else { at }
    }

    /// The pixel that is nearest to a place.
    pub fn nearest_pixel(self, at: f32, size: usize) -> usize {
        (if self.align_corners { at.round() } else { at } as usize).min(size - 1)
    }

    pub fn nearest(self, from: &[usize], to: &[usize]) -> Result<Resampling> {
        self.resampling(from, to, |at, size| vec![(self.nearest_pixel(at, size), 1.0)])
    }

    pub fn bilinear(self, from: &[usize], to: &[usize]) -> Result<Resampling> {
        self.resampling(from, to, |at, size| {
            let ([before, after], share) = between(self.centred(at), size);
            vec![(before, 1.0 - share), (after, share)]
        })
    }

    pub fn bicubic(self, from: &[usize], to: &[usize]) -> Result<Resampling> {
        self.resampling(from, to, |at, size| {
            let (at, last) = (self.centred(at), size as i64 - 1);
            let share = ((at - at.floor()) * CUBIC_STEPS).round_ties_even() / CUBIC_STEPS;
            let a = if self.half_pixel_centers { -0.5 } else { -0.75 };
            let taps =
                (-1..=2).map(|it| (at.floor() as i64 + it, cubic(a, (it as f32 - share).abs())));
            let clamped = |(pixel, weight): (i64, f32)| (pixel.clamp(0, last) as usize, weight);
            match self.half_pixel_centers {
                true => normalized(
                    taps.filter(|tap| (0..=last).contains(&tap.0)).map(clamped).collect(),
                ),
                false => taps.map(clamped).collect(),
            }
        })
    }
}

/// The pixels on either side of a place, and how far it is from the first.
pub(crate) fn between(at: f32, size: usize) -> ([usize; 2], f32) {
    ([at.floor(), at.ceil()].map(|side| (side as usize).min(size - 1)), at - at.floor())
}

impl Resampling {
    /// Writes resampled `images` to `output`.
    pub fn run(&self, cpu: &Cpu, images: &Tensor, output: &mut Tensor) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        // An `f32` does not hold every `i32`.
        let dtype =
            if matches!(output.dtype(), DType::F64 | DType::I32) { DType::F64 } else { DType::F32 };
        let (images, shape) = (cast(cpu, images, dtype)?, images.shape());
        cast_into(cpu, dtype, output, |output| {
            let mut rows = Tensor::zeros(dtype, &[shape[0], self.0[0].len(), shape[2], shape[3]])?;
            let pass = if dtype == DType::F32 { along::<f32> } else { along::<f64> };
            pass(cpu, &self.0[0], &images, 1, &mut rows)?;
            pass(cpu, &self.0[1], &rows, 2, output)
        })
    }

    /// Writes the gradient of the original images, from that of the resampled ones.
    pub fn run_backward(&self, cpu: &Cpu, grads: &Tensor, output: &mut Tensor) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let turned = [0, 1].map(|axis| {
            let mut turned = vec![Taps::new(); output.shape()[axis + 1]];
            for (at, taps) in self.0[axis].iter().enumerate() {
                taps.iter().for_each(|&(source, weight)| turned[source].push((at, weight)));
            }
            turned
        });
        Self(turned).run(cpu, grads, output)
    }
}

fn along<T: Number + From<f32>>(
    cpu: &Cpu,
    taps: &[Taps],
    input: &Tensor,
    axis: usize,
    output: &mut Tensor,
) -> Result<()> {
    let ([_, len, width], input) = (around(input.shape(), axis), input.elements::<T>()?);
    let sum = match width {
        1 => sum_rows::<T, 1>,
        3 => sum_rows::<T, 3>,
        _ => sum_rows::<T, 0>,
    };
    cpu.for_each_chunk(output.elements_mut::<T>()?, width, 4, |start, mut rows| {
        let (mut block, mut skipped) = (start / width / taps.len(), start / width % taps.len());
        while let Some(part) = rows.split_off_mut(..rows.len().min((taps.len() - skipped) * width))
            && !part.is_empty()
        {
            sum(&taps[skipped..], &input[block * len * width..], width, part);
            (block, skipped) = (block + 1, 0);
        }
    });
    Ok(())
}

/// Fills each of `rows` from its taps. A `KNOWN` width, which is 0 if it is not, unrolls short rows.
fn sum_rows<T: Number + From<f32>, const KNOWN: usize>(
    taps: &[Taps],
    input: &[T],
    width: usize,
    rows: &mut [T],
) {
    let width = if KNOWN > 0 { KNOWN } else { width };
    for (sums, taps) in rows.chunks_exact_mut(width).zip(taps) {
        sums.fill(T::ZERO);
        for &(source, weight) in taps {
            let values = sums.iter_mut().zip(&input[source * width..][..width]);
            values.for_each(|(sum, &x)| *sum = sum.plus(x.times(weight.into())));
        }
    }
}

/// The value that is this `share` of the way between two.
pub(crate) fn blend([from, to]: [f32; 2], share: f32) -> f32 {
    from + (to - from) * share
}
