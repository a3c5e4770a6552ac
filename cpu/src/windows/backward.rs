//! The way back through windows: the gradients of pooling and of a convolution's filter.
//!
//! These take `f32` and `f64`.

use super::{Slide, Tap, Windows, add_to};
use crate::Cpu;
use crate::math::Real;
use crate::matmul::{Multiply, Patches, TILE_ROWS};
use crate::memory::{RowsMut, expect, with_scratch};
use crate::simd::{dispatch, load_partial, store_partial};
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

/// The fewest windows in a part, so that adding it to the total costs little.
const PART_WINDOWS: usize = 256;

/// The windows that are summed before they join a part's total, which keeps long sums accurate.
const RUN_WINDOWS: usize = 512;

macro_rules! with_real {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(@match $dtype, [F32: f32, F64: f64,] $T => $body, _ => {
            Err(Error::not_implemented(format_args!("gradients of windows of {}", $dtype)))
        })
    };
}

impl Windows {
    /// Writes a row of `patches` for each window, with all channels of each tap. Padding is zero.
    pub fn patches(&self, cpu: &Cpu, images: &Tensor, patches: &mut Tensor) -> Result<()> {
        let (dtype, len) = (images.dtype(), self.taps() * self.channels);
        ensure!(dtype.is_float() || dtype.is_int(), "there are no patches of {dtype}");
        expect(images, dtype, self.input_len())?;
        expect(patches, dtype, self.count().saturating_mul(len))?;
        // Each byte counts as a channel, so that one copy serves all dtypes.
        let bytes = Self { channels: self.channels * dtype.size(), ..self.clone() };
        let (images, len) = (images.bytes(), self.taps() * bytes.channels);
        cpu.for_each_chunk(patches.bytes_mut()?, len, 1, |start, chunk| {
            let rows = start / len..(start + chunk.len()) / len;
            let to = RowsMut::new(chunk, [rows.len(), len], len);
            bytes.gather(cpu.level(), images, [0, bytes.channels], [rows, 0..len], to);
        });
        Ok(())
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
            for (image, images) in (start / image_len..).zip(images.chunks_mut(image_len)) {
                images.fill(T::zeroed());
                dispatch!(cpu.level(), simd => self.for_each_window(
                    image * count..(image + 1) * count,
                    #[inline(always)]
                    |window, taps, shift| {
                        let grads = &grads[window * channels..][..channels];
                        deal_pixel(simd, rule, taps, [grads, guide], [shift, image * image_len], images);
                    },
                ));
            }
        });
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
                dispatch!(cpu.level(), simd => self.for_each_window(
                    windows,
                    #[inline(always)]
                    |window, taps, shift| {
                        let grads = &grads[window * channels..][..channels];
                        let images = images.get(shift..).unwrap_or_default();
                        correlate_pixel(simd, taps, [grads, images], sums);
                    },
                ));
                Ok(())
            })
        })
    }

    /// Writes the gradient of the filter for each of some `groups` of channels in turn: the transposed
    /// patches times that group's matrix of `grads`, which has a row for each window.
    pub fn filter_gradient(
        &self,
        cpu: &Cpu,
        [images, grads]: [&Tensor; 2],
        groups: usize,
        filter: &mut Tensor,
    ) -> Result<()> {
        let (dtype, count, taps) = (images.dtype(), self.count(), self.taps());
        let divides = self.channels > 0 && self.channels.is_multiple_of(groups);
        ensure!(divides, "{} channels do not divide into {groups} groups", self.channels);
        let (depth, outputs) = (self.channels / groups, filter.len() / (taps * self.channels));
        expect(images, dtype, self.input_len())?;
        expect(grads, dtype, groups * count * outputs)?;
        expect(filter, dtype, taps * self.channels * outputs)?;
        if grads.is_empty() {
            return filter.bytes_mut().map(|bytes| bytes.fill(0));
        }
        let Some(patches) = Patches::new(self, depth) else {
            // Windows that lie far apart in their padding are copied, and become a line of pixels.
            let mut copied = Tensor::zeros(dtype, &[count, taps, self.channels])?;
            self.patches(cpu, images, &mut copied)?;
            let line =
                Slide { size: count * taps, count, window: taps, stride: taps, ..Slide::FLAT };
            let windows = Self::new(1, &[line], self.channels)?;
            return windows.filter_gradient(cpu, [&copied, grads], groups, filter);
        };
        with_real!(dtype, T => patches.with_padding(cpu, self, images.elements::<T>()?, |padded| {
            let filters = filter.elements_mut::<T>()?.chunks_mut(taps * depth * outputs);
            let each = filters.zip(grads.elements()?.chunks(count * outputs));
            each.enumerate().try_for_each(|(group, (filter, grads))| {
                self.sum_products(cpu, &patches, [&padded[group * depth..], grads], filter)
            })
        }))
    }

    /// Sets `filter` to the transposed `patches` of some padded images, times gradients.
    fn sum_products<T: Real + Native + Multiply>(
        &self,
        cpu: &Cpu,
        patches: &Patches,
        operands @ [_, grads]: [&[T]; 2],
        filter: &mut [T],
    ) -> Result<()> {
        let outputs = grads.len() / self.count();
        self.sum_in_parts(cpu, filter, |windows, sums| {
            cpu.try_for_each_chunk(sums, TILE_ROWS * outputs, windows.len() / 8, |start, sums| {
                with_scratch(sums.len(), |product| {
                    for first in windows.clone().step_by(RUN_WINDOWS) {
                        let run = first..windows.end.min(first + RUN_WINDOWS);
                        let corner = [start / outputs, outputs];
                        patches.gradient(cpu.level(), operands, run, corner, product)?;
                        dispatch!(cpu.level(), simd => add_to(simd, product, sums));
                    }
                    Ok(())
                })
            })
        })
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
        let parts = (count / PART_WINDOWS).next_power_of_two().min(PARTS);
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

/// Deals one window's gradient. Its taps are `shift` further on, and `images` begin at `start`.
#[inline(always)]
fn deal_pixel<S: Simd, T: Real>(
    simd: S,
    rule: Spread<'_>,
    taps: &[Tap],
    [grads, guide]: [&[T]; 2],
    [shift, start]: [usize; 2],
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
                let to = &mut images[$pixel + shift - start + channel..][..len];
                store_partial(load_partial(to, zero) + $share, to);
            }};
        }
        let mut grad = load_partial(grads, zero);
        let mut best = zero;
        if let Spread::FirstMax(_) | Spread::NearMax(_) = rule {
            best = guide!(first + shift);
            for &[pixel, _] in &taps[1..] {
                let value = guide!(pixel + shift);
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
                    give!(
                        pixel,
                        (best - guide!(pixel + shift)).simd_lt(T::of(1e-5)).select(grad, zero)
                    );
                }
                // Only a NaN in the first tap stays the best, and then that tap takes it.
                Spread::FirstMax(_) => {
                    let wins = guide!(pixel + shift).simd_eq(best) | !best.simd_eq(best);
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
