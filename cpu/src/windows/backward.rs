//! The way back through windows: the gradients of pooling and of a convolution's filter.
//!
//! These take `f32` and `f64`.

use super::{Windows, add_to};
use crate::math::Real;
use crate::matmul::Multiply;
use crate::memory::{RowsMut, expect};
use crate::simd::{dispatch, load_partial, store_partial};
use crate::{Cpu, MatMul, Rhs};
use fearless_simd::prelude::*;
use opsmith_model::{Error, Native, Result, Tensor, ensure, with_element};
use std::ops::Range;

/// How the gradient of a window is dealt to its taps.
#[derive(Clone, Copy)]
pub enum Spread<'a> {
    /// In equal shares.
    Mean,
    /// Times each tap's element of a `[taps, channels]` tensor.
    Weighted(&'a Tensor),
    /// To the first tap at which these images are largest.
    FirstMax(&'a Tensor),
    /// To each tap at which these images are within 1e-5 of their largest.
    NearMax(&'a Tensor),
}

/// The most partial sums of a filter's gradient. It is fixed, so that threads do not change results.
const PARTS: usize = 8;

/// The most elements of a filter's gradient for which partial sums repay their memory.
const SMALL_FILTER: usize = 1 << 17;

/// How many elements of patches are multiplied at once, to stay in the cache.
const PATCH_ELEMENTS: usize = 1 << 16;

/// The fewest windows in such a product, so that adding it to the total costs little.
const PATCH_ROWS: usize = 256;

macro_rules! with_real {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(@match $dtype, [F32: f32, F64: f64,] $T => $body, _ => {
            Err(Error::not_implemented(format_args!("gradients of windows of {}", $dtype)))
        })
    };
}

/// Where a tap's channels start, in the images and in the weights.
type Tap = [usize; 2];

impl Windows {
    /// Writes a row of `patches` for each window, with all channels of each tap. Padding is zero.
    pub fn patches(&self, cpu: &Cpu, images: &Tensor, patches: &mut Tensor) -> Result<()> {
        let (dtype, len) = (images.dtype(), self.taps() * self.channels);
        ensure!(dtype.is_float() || dtype.is_int(), "there are no patches of {dtype}");
        expect(images, dtype, self.input_len())?;
        expect(patches, dtype, self.count().saturating_mul(len))?;
        // Each byte counts as a channel, so that one copy serves all dtypes.
        let bytes = Self { channels: self.channels * dtype.size(), ..self.clone() };
        bytes.copy_patches(cpu, images.bytes(), [0, bytes.channels], 0, patches.bytes_mut()?);
        Ok(())
    }

    fn copy_patches<T: Multiply>(
        &self,
        cpu: &Cpu,
        images: &[T],
        channels: [usize; 2],
        first: usize,
        patches: &mut [T],
    ) {
        let len = self.taps() * channels[1];
        cpu.for_each_chunk(patches, len, 1, |start, chunk| {
            let rows = first + start / len..first + (start + chunk.len()) / len;
            let to = RowsMut::new(chunk, [rows.len(), len], len);
            self.gather(cpu.level(), images, channels, [rows, 0..len], to);
        });
    }

    /// Writes to `images` the sum of what each window's pixel of `grads` deals to its taps.
    pub fn spread(
        &self,
        cpu: &Cpu,
        rule: Spread<'_>,
        grads: &Tensor,
        images: &mut Tensor,
    ) -> Result<()> {
        let dtype = grads.dtype();
        expect(grads, dtype, self.count() * self.channels)?;
        expect(images, dtype, self.input_len())?;
        let guide = match rule {
            Spread::Mean => grads,
            Spread::Weighted(it) => expect(it, dtype, self.taps() * self.channels).map(|()| it)?,
            Spread::FirstMax(it) | Spread::NearMax(it) => {
                expect(it, dtype, self.input_len()).map(|()| it)?
            }
        };
        with_real!(dtype, T => {
            self.deal::<T>(cpu, rule, [grads.elements()?, guide.elements()?], images.elements_mut()?);
            Ok(())
        })
    }

    fn deal<T: Real>(
        &self,
        cpu: &Cpu,
        rule: Spread<'_>,
        [grads, guide]: [&[T]; 2],
        images: &mut [T],
    ) {
        let Some(image_len) = images.len().checked_div(self.batch) else { return };
        let (count, channels) = (self.count() / self.batch, self.channels);
        cpu.for_each_chunk(images, image_len, 2 * self.taps(), |start, images| {
            images.fill(T::zeroed());
            let windows = start / image_len * count..(start + images.len()) / image_len * count;
            self.for_each_window(windows, |window, taps| {
                let grads = &grads[window * channels..][..channels];
                dispatch!(cpu.level(), simd => deal_pixel(simd, rule, taps, [grads, guide], start, images));
            });
        });
    }

    /// Calls `visit` with each of `windows`, and its taps that are not in the padding.
    fn for_each_window(&self, windows: Range<usize>, mut visit: impl FnMut(usize, &[Tap])) {
        let (width, channels, mut taps) = (&self.axes[2], self.channels, Vec::new());
        if windows.is_empty() {
            return;
        }
        for line in windows.start / width.count..windows.end.div_ceil(width.count) {
            let (rows, first, mut listed) = (self.rows(line), line * width.count, None);
            for window in first.max(windows.start)..windows.end.min(first + width.count) {
                let inside = width.taps(window - first);
                if listed.as_ref() == Some(&inside) {
                    taps.iter_mut().for_each(|tap: &mut Tap| tap[0] += width.stride * channels);
                } else {
                    taps.clear();
                    for row in &rows {
                        taps.extend(inside.clone().map(|tap| {
                            let pixel = row.pixel + width.position(window - first, tap);
                            [pixel * channels, (row.tap + tap) * channels]
                        }));
                    }
                    listed = Some(inside);
                }
                visit(window, &taps);
            }
        }
    }

    /// Writes the gradient of a depthwise filter: for each tap and channel, the sum over all
    /// windows of the images there times `grads`.
    pub fn correlate(
        &self,
        cpu: &Cpu,
        [images, grads]: [&Tensor; 2],
        filter: &mut Tensor,
    ) -> Result<()> {
        let (dtype, channels) = (images.dtype(), self.channels);
        expect(images, dtype, self.input_len())?;
        expect(grads, dtype, self.count() * channels)?;
        expect(filter, dtype, self.taps() * channels)?;
        with_real!(dtype, T => {
            let (images, grads) = (images.elements::<T>()?, grads.elements::<T>()?);
            self.sum_in_parts(cpu, filter.elements_mut()?, |windows, sums: &mut [T]| {
                self.for_each_window(windows, |window, taps| {
                    let grads = &grads[window * channels..][..channels];
                    dispatch!(cpu.level(), simd => correlate_pixel(simd, taps, [grads, images], sums));
                });
                Ok(())
            })
        })
    }

    /// Writes the gradient of the filter for one `group` of `depth` channels: the transposed patches
    /// times `grads`, which has a row for each window.
    pub fn filter_gradient(
        &self,
        cpu: &Cpu,
        [images, grads]: [&Tensor; 2],
        [group, depth]: [usize; 2],
        filter: &mut Tensor,
    ) -> Result<()> {
        let (dtype, len) = (images.dtype(), self.taps() * depth);
        ensure!(depth > 0 && group < self.channels / depth, "there is no such group of channels");
        let outputs = filter.len() / len;
        expect(images, dtype, self.input_len())?;
        expect(grads, dtype, self.count() * outputs)?;
        expect(filter, dtype, len * outputs)?;
        let step = (PATCH_ELEMENTS / len).max(PATCH_ROWS);
        let is_direct = self.are_pixels() && depth == self.channels;
        with_real!(dtype, T => self.sum_in_parts(cpu, filter.elements_mut()?, |windows, sums: &mut [T]| {
            let mut product = [Tensor::zeros(dtype, &[len, outputs])?];
            let mut patches = Tensor::zeros(dtype, &[0, len])?;
            for first in windows.clone().step_by(step) {
                let rows = step.min(windows.end - first);
                if is_direct {
                    patches = images.part(first * len, &[rows, len])?;
                } else {
                    if patches.shape()[0] != rows {
                        patches = Tensor::zeros(dtype, &[rows, len])?;
                    }
                    let (from, to) = (images.elements::<T>()?, patches.elements_mut()?);
                    self.copy_patches(cpu, from, [group, depth], first, to);
                }
                let grads = grads.part(first * outputs, &[rows, outputs])?;
                let plan = MatMul::new(dtype, patches.shape(), grads.shape(), [true, false])?;
                plan.run(cpu, &patches, Rhs::Tensor(&grads), &[], &mut product)?;
                add(cpu, product[0].elements()?, sums);
            }
            Ok(())
        }))
    }

    /// Sets `total` to the sum of what `add_part` adds for each part of the windows.
    fn sum_in_parts<T: Real + Native>(
        &self,
        cpu: &Cpu,
        total: &mut [T],
        add_part: impl Fn(Range<usize>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let (count, len) = (self.count(), total.len());
        total.fill(T::zeroed());
        let parts = (count / PATCH_ROWS).next_power_of_two().min(PARTS);
        if parts == 1 || !(1..=SMALL_FILTER).contains(&len) {
            return add_part(0..count, total);
        }
        let mut sums: Vec<_> = (0..parts).map(|_| (vec![T::zeroed(); len], Ok(()))).collect();
        cpu.for_each_chunk(&mut sums, 1, len * count / parts, |start, chunk| {
            for (part, (sums, outcome)) in (start..).zip(chunk) {
                *outcome = add_part(part * count / parts..(part + 1) * count / parts, sums);
            }
        });
        sums.into_iter().try_for_each(|(sums, outcome)| outcome.map(|()| add(cpu, &sums, total)))
    }
}

fn add<T: Real>(cpu: &Cpu, from: &[T], to: &mut [T]) {
    cpu.for_each_chunk(to, 64, 1, |start, to| {
        dispatch!(cpu.level(), simd => add_to(simd, &from[start..][..to.len()], to));
    });
}

/// Deals one window's gradient. `images` are those from the position `start` on.
#[inline(always)]
fn deal_pixel<S: Simd, T: Real>(
    simd: S,
    rule: Spread<'_>,
    taps: &[Tap],
    [grads, guide]: [&[T]; 2],
    start: usize,
    images: &mut [T],
) {
    let Some(&[first, _]) = taps.first() else { return };
    let zero = T::Native::<S>::splat(simd, T::zeroed());
    let lanes = T::Native::<S>::LEN;
    for (index, grads) in grads.chunks(lanes).enumerate() {
        let (channel, len) = (index * lanes, grads.len());
        macro_rules! guide {
            ($at:expr) => {
                load_partial(&guide[$at + channel..][..len], zero)
            };
        }
        macro_rules! give {
            ($pixel:expr, $share:expr) => {{
                let to = &mut images[$pixel - start + channel..][..len];
                store_partial(load_partial(to, zero) + $share, to);
            }};
        }
        let mut grad = load_partial(grads, zero);
        let mut best = zero;
        if let Spread::FirstMax(_) | Spread::NearMax(_) = rule {
            best = guide!(first);
            for &[pixel, _] in &taps[1..] {
                let value = guide!(pixel);
                best = value.simd_gt(best).select(value, best);
            }
        } else if let Spread::Mean = rule {
            grad /= T::of(taps.len() as f64);
        }
        for &[pixel, weight] in taps {
            match rule {
                Spread::Mean => give!(pixel, grad),
                Spread::Weighted(_) => give!(pixel, grad * guide!(weight)),
                Spread::NearMax(_) => {
                    give!(pixel, (best - guide!(pixel)).simd_lt(T::of(1e-5)).select(grad, zero));
                }
                // Only a NaN in the first tap stays the best, and then that tap takes it.
                Spread::FirstMax(_) => {
                    let wins = guide!(pixel).simd_eq(best) | !best.simd_eq(best);
                    give!(pixel, wins.select(grad, zero));
                    grad = wins.select(zero, grad);
                }
            }
        }
    }
}

#[inline(always)]
fn correlate_pixel<S: Simd, T: Real>(
    simd: S,
    taps: &[Tap],
    [grads, images]: [&[T]; 2],
    sums: &mut [T],
) {
    let zero = T::Native::<S>::splat(simd, T::zeroed());
    let lanes = T::Native::<S>::LEN;
    for (index, grads) in grads.chunks(lanes).enumerate() {
        let (channel, len, grad) = (index * lanes, grads.len(), load_partial(grads, zero));
        for &[pixel, weight] in taps {
            let value = load_partial(&images[pixel + channel..][..len], zero);
            let sum = &mut sums[weight + channel..][..len];
            store_partial(load_partial(sum, zero) + value * grad, sum);
        }
    }
}
