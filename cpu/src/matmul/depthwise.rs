//! Convolves each channel on its own.
//!
//! A tile is a few neighbouring pixels of one vector of channels. Each pixel of the image that it
//! reads is loaded once, and serves every window that has it.
#![allow(unsafe_code)]

use super::adjust::Operands;
use super::kernel::load;
use super::sink::Sink;
use crate::memory::{LINE, RowsMut};
use crate::simd::{dispatch, unroll, vectorize};
use crate::windows::Row;
use crate::{Cpu, Windows};
use fearless_simd::prelude::*;
use opsmith_model::Result;

/// The pixels in a tile. With the weights of a row, the larger fits 16 registers.
const PIXELS: usize = 7;
const FEW_PIXELS: usize = 4;

pub fn has_kernel(windows: &Windows) -> bool {
    let across = windows.across();
    matches!((across.window, across.stride, across.dilation), (3 | 5, 1 | 2, 1) | (7, 1, 1))
        && windows.channels() >= LINE / size_of::<f32>()
}

/// The windows must [have a kernel](has_kernel).
pub fn run(
    cpu: &Cpu,
    windows: &Windows,
    [images, weights]: [&[f32]; 2],
    adjust: &Operands<'_, f32>,
    sink: &Sink<'_, f32>,
) -> Result<()> {
    let (across, channels) = (windows.across(), windows.channels());
    assert_eq!([images.len(), weights.len()], [windows.input_len(), windows.taps() * channels]);
    let (size, line_len) = ([across.count, channels], across.count * channels);
    let cost = line_len * windows.taps().div_ceil(4);
    cpu.try_for_each_range(windows.count() / across.count, 1, cost, |mut lines| {
        lines.try_for_each(|line| {
            let (start, rows) = (line * line_len, &windows.rows(line)[..]);
            let line = Line { windows, images, weights, rows, adjust: adjust.at(0, start) };
            let mut compute = |mut to: RowsMut<'_, f32>| {
                dispatch!(cpu.level(), simd => match (across.window, across.stride) {
                    (3, 1) => line.compute::<_, 3, 1>(simd, &mut to),
                    (3, _) => line.compute::<_, 3, 2>(simd, &mut to),
                    (5, 1) => line.compute::<_, 5, 1>(simd, &mut to),
                    (5, _) => line.compute::<_, 5, 2>(simd, &mut to),
                    _ => line.compute::<_, 7, 1>(simd, &mut to),
                });
                Ok(())
            };
            // SAFETY: each line is visited once.
            unsafe { sink.fill(start, size, channels, &mut compute) }
        })
    })
}

/// What one line of results is made from.
struct Line<'a> {
    windows: &'a Windows,
    images: &'a [f32],
    weights: &'a [f32],
    rows: &'a [Row],
    adjust: Operands<'a, f32>,
}

impl Line<'_> {
    #[inline(always)]
    fn compute<S: Simd, const TAPS: usize, const STRIDE: usize>(
        &self,
        simd: S,
        to: &mut RowsMut<'_, f32>,
    ) {
        let ([count, channels], across, mut done) = (to.size(), self.windows.across(), 0);
        while done < count {
            // The last tile may overlap the one before it.
            let first = done.min(count.saturating_sub(PIXELS));
            let (left, span) = (first * STRIDE, (PIXELS - 1) * STRIDE + TAPS);
            let is_inside = left + TAPS / 2 >= across.before
                && left + span - TAPS / 2 <= across.before + across.size;
            if count >= PIXELS && is_inside && !matches!(count - done, 1..=FEW_PIXELS | 8) {
                let to = to.part(first..first + PIXELS, 0..channels);
                self.tiles::<S, TAPS, STRIDE, PIXELS>(simd, first, to);
                done = first + PIXELS;
            } else {
                let end = count.min(done + FEW_PIXELS);
                self.tiles::<S, TAPS, STRIDE, FEW_PIXELS>(
                    simd,
                    done,
                    to.part(done..end, 0..channels),
                );
                done = end;
            }
        }
    }

    /// Computes all channels of some pixels, from the `first` on. A tile of [`PIXELS`] must be full,
    /// and have padding only in its outer `TAPS / 2` columns.
    #[inline(never)]
    fn tiles<S: Simd, const TAPS: usize, const STRIDE: usize, const COUNT: usize>(
        &self,
        simd: S,
        first: usize,
        mut to: RowsMut<'_, f32>,
    ) {
        vectorize!(simd, {
            // Copies can stay in registers; captured variables would be read again after each store.
            let (&Self { images, weights, rows, .. }, across) = (self, self.windows.across());
            let ([count, channels], lanes) = (to.size(), S::f32s::LEN);
            let count = if COUNT == PIXELS { PIXELS } else { count };
            let (mut to, adjust) =
                (to.part(0..count, 0..channels), self.adjust.at(0, first * channels));
            let zero = S::f32s::splat(simd, 0.0);
            // A column in the padding wraps round, or is past the image's size.
            let left = (first * STRIDE).wrapping_sub(across.before);
            let span = (COUNT - 1) * STRIDE + TAPS;
            let is_inside = |column: usize| {
                (COUNT == PIXELS && (TAPS / 2..span - TAPS / 2).contains(&column))
                    || left.wrapping_add(column) < across.size
            };
            let last = channels.checked_sub(lanes).expect("the channels fill a vector");
            for channel in (0..channels).step_by(lanes) {
                // The last vector overlaps the one before it.
                let channel = channel.min(last);
                let mut sums = [[zero]; COUNT];
                for row in rows {
                    let (mut factors, tap) = ([zero; TAPS], row.tap * channels + channel);
                    // SAFETY: the row's taps are a window's, and the lanes are within a tap.
                    unroll!(at in TAPS => factors[at] = unsafe { load(simd, weights, tap + at * channels) });
                    let start =
                        row.pixel.wrapping_add(left).wrapping_mul(channels).wrapping_add(channel);
                    unroll!(high in ((COUNT - 1) * STRIDE + TAPS).div_ceil(4) => unroll!(low in 4 => {
                        let column = 4 * high + low;
                        if column < span && is_inside(column) {
                            // SAFETY: the pixel is in the image, and the lanes are within it.
                            let x = unsafe { load(simd, images, start.wrapping_add(column * channels)) };
                            spread::<S, TAPS, STRIDE, COUNT>(x, column, &factors, &mut sums);
                        }
                    }));
                }
                adjust.at(channel, channel).apply::<S, COUNT, 1>(&mut sums, channels);
                unroll!(pixel in COUNT => if pixel < count {
                    sums[pixel][0].store_slice(&mut to.row(pixel)[channel..][..lanes]);
                });
            }
        });
    }
}

/// Adds a pixel of the image to each window that has it.
#[inline(always)]
fn spread<S: Simd, const TAPS: usize, const STRIDE: usize, const COUNT: usize>(
    x: S::f32s,
    column: usize,
    factors: &[S::f32s; TAPS],
    sums: &mut [[S::f32s; 1]; COUNT],
) {
    unroll!(tap in TAPS => {
        let start = column.wrapping_sub(tap);
        if start.is_multiple_of(STRIDE) && start / STRIDE < COUNT {
            let [sum] = &mut sums[start / STRIDE];
            *sum = x.mul_add(factors[tap], *sum);
        }
    });
}
