//! Combining the taps of each window, channel by channel: pooling and depthwise convolution.

use super::{Tap, Windows};
use crate::Cpu;
use crate::elementwise::Conversion;
use crate::math::Real;
use crate::memory::expect;
use crate::reference::computed_as;
use crate::simd::{Lane, dispatch, load_partial, store_partial, unroll, with_lane};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use opsmith_model::{DType, Error, Result, Tensor};

/// How the taps of a window become one value. Those in the padding take no part.
#[derive(Clone, Copy)]
pub enum Fold<'a> {
    /// The largest; NaN if there is one.
    Max,
    /// The mean, of floats.
    Mean,
    /// The sum of floats, each times its element of a `[taps, channels]` tensor.
    Weighted(&'a Tensor),
}

const MAX: u8 = 0;
const SUM: u8 = 1;
const WEIGHTED: u8 = 2;

impl Windows {
    /// Writes a pixel of `output` for each window.
    pub fn fold(
        &self,
        cpu: &Cpu,
        fold: Fold<'_>,
        images: &Tensor,
        output: &mut Tensor,
    ) -> Result<()> {
        let (dtype, wide) = (images.dtype(), computed_as(images.dtype()));
        if !(dtype.is_float() || (dtype.is_int() && matches!(fold, Fold::Max))) {
            return Err(Error::not_implemented(format_args!("this fold of windows of {dtype}")));
        }
        expect(images, dtype, self.input_len())?;
        expect(output, dtype, self.count() * self.channels)?;
        let weights = match fold {
            Fold::Weighted(weights) => {
                expect(weights, dtype, self.taps() * self.channels).map(|()| weights.bytes())?
            }
            _ => &images.bytes()[..0],
        };
        if output.is_empty() {
            return Ok(());
        }
        let widen = |bytes: &[u8]| Conversion::cast(dtype, wide, bytes.len() / dtype.size());
        let narrow = Conversion::cast(wide, dtype, output.len())?;
        Conversion::after(&narrow, cpu, output.bytes_mut()?, |output| {
            Conversion::before(&widen(images.bytes())?, cpu, images.bytes(), |images| {
                Conversion::before(&widen(weights)?, cpu, weights, |weights| {
                    let inputs = [images, weights];
                    match (fold, wide) {
                        (Fold::Max, _) => with_lane!(wide, T => {
                            self.sweep::<T, MAX>(cpu, inputs, output, |_, _| {});
                        }),
                        (_, DType::F32) => self.sum::<f32>(cpu, fold, inputs, output),
                        _ => self.sum::<f64>(cpu, fold, inputs, output),
                    }
                    Ok(())
                })
            })
        })
    }

    fn sum<T: Real>(&self, cpu: &Cpu, fold: Fold<'_>, inputs: [&[u8]; 2], output: &mut [u8]) {
        if let Fold::Weighted(_) = fold {
            return self.sweep::<T, WEIGHTED>(cpu, inputs, output, |_, _| {});
        }
        self.sweep::<T, SUM>(cpu, inputs, output, |sums, taps| {
            let share = T::of(1.0 / taps as f64);
            sums.iter_mut().for_each(|sum| *sum *= share);
        });
    }

    /// Folds each window, and gives its pixel and its number of taps to `finish`.
    fn sweep<T: Lane, const FOLD: u8>(
        &self,
        cpu: &Cpu,
        inputs: [&[u8]; 2],
        output: &mut [u8],
        finish: impl Fn(&mut [T], usize) + Sync,
    ) {
        let (width, channels) = (&self.axes[2], self.channels);
        let elements = |bytes| if <[u8]>::is_empty(bytes) { &[][..] } else { cast_slice(bytes) };
        let ([images, weights], line_len) = (inputs.map(elements), width.count * channels);
        cpu.for_each_chunk(cast_slice_mut(output), line_len, self.taps(), |start, lines| {
            let windows = start / channels..(start + lines.len()) / channels;
            dispatch!(cpu.level(), simd => self.for_each_window(
                windows,
                #[inline(always)]
                |window, taps, shift| {
                    let pixel = &mut lines[window * channels - start..][..channels];
                    let images = images.get(shift..).unwrap_or_default();
                    fold_pixel::<_, T, FOLD>(simd, taps, [images, weights], pixel);
                    finish(pixel, taps.len());
                },
            ));
        });
    }
}

#[inline(always)]
fn fold_pixel<S: Simd, T: Lane, const FOLD: u8>(
    simd: S,
    taps: &[Tap],
    inputs: [&[T]; 2],
    pixel: &mut [T],
) {
    let (lanes, mut channel) = (T::Vector::<S>::LEN, 0);
    while channel < pixel.len() {
        let rest = &mut pixel[channel..];
        channel += match rest.len() / lanes {
            4.. => {
                fold_vectors::<S, T, FOLD, 4>(simd, taps, inputs, channel, &mut rest[..4 * lanes])
            }
            2.. => {
                fold_vectors::<S, T, FOLD, 2>(simd, taps, inputs, channel, &mut rest[..2 * lanes])
            }
            _ => fold_vectors::<S, T, FOLD, 1>(simd, taps, inputs, channel, rest),
        };
    }
}

/// Folds up to `N` vectors of channels from `first` on, and says how many channels that was.
#[inline(always)]
fn fold_vectors<S: Simd, T: Lane, const FOLD: u8, const N: usize>(
    simd: S,
    taps: &[Tap],
    [images, weights]: [&[T]; 2],
    first: usize,
    results: &mut [T],
) -> usize {
    let start = T::Vector::splat(simd, if FOLD == MAX { T::LEAST } else { T::zeroed() });
    let lanes = T::Vector::<S>::LEN;
    let (mut totals, len) = ([start; N], results.len().min(N * lanes));
    for &[source, weight] in taps {
        let values = &images[source + first..][..len];
        let weights = if FOLD == WEIGHTED { &weights[weight + first..][..len] } else { values };
        unroll!(at in N => {
            let value = load_partial(&values[at * lanes..], start);
            totals[at] = match FOLD {
                MAX => T::maximum::<S>(totals[at], value),
                SUM => totals[at] + value,
                _ => totals[at] + value * load_partial(&weights[at * lanes..], start),
            };
        });
    }
    unroll!(at in N => store_partial(totals[at], &mut results[at * lanes..]));
    len
}
