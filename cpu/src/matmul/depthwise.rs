//! Convolves each channel on its own.
//!
//! A tile is a few neighbouring pixels, in one line or two, of one vector of channels. Each pixel of
//! the image that it reads is loaded once, and serves every window that has it.
#![allow(unsafe_code)]

use super::adjust::Operands;
use super::kernel::load;
use super::sink::Sink;
use crate::memory::{LINE, RowsMut};
use crate::simd::{has_many_registers, unroll, vectorize, with_token};
use crate::windows::Row;
use crate::{Cpu, Windows};
use fearless_simd::prelude::*;
use opsmith_model::Result;
use smallvec::SmallVec;
use std::ops::Range;

/// The pixels in a line of a tile. With the weights of a row, the larger fits 16 registers.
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
    let (lines, line_len) = (windows.count() / across.count, across.count * channels);
    // Each thread gets the same lines as in the products around it.
    let most = with_token!(cpu.level(), simd => tile_lines(simd));
    let bands = lines.div_ceil(most).next_multiple_of(cpu.threads()).min(lines);
    let cost = most * line_len * windows.taps().div_ceil(4);
    cpu.try_for_each_range(bands, 1, cost, |mut range| {
        range.try_for_each(|at| {
            let lines = at * lines / bands..(at + 1) * lines / bands;
            let (start, size) = (lines.start * line_len, [lines.len() * across.count, channels]);
            let rows = &shared_rows(windows, lines)[..];
            let band = Band { windows, images, weights, rows, adjust: adjust.at(0, start) };
            let mut compute = |mut to: RowsMut<'_, f32>| {
                with_token!(cpu.level(), simd => match (across.window, across.stride) {
                    (3, 1) => band.compute::<_, 3, 1>(simd, &mut to),
                    (3, _) => band.compute::<_, 3, 2>(simd, &mut to),
                    (5, 1) => band.compute::<_, 5, 1>(simd, &mut to),
                    (5, _) => band.compute::<_, 5, 2>(simd, &mut to),
                    _ => band.compute::<_, 7, 1>(simd, &mut to),
                });
                Ok(())
            };
            // SAFETY: each line is in one band.
            unsafe { sink.fill(start, size, channels, &mut compute) }
        })
    })
}

const fn tile_lines<S: Simd>(_: S) -> usize {
    if has_many_registers::<S>() { 2 } else { 1 }
}

/// A row of the image, and for each line of a band that reads it, its window's first tap there.
struct SharedRow {
    pixel: usize,
    taps: [Option<usize>; 2],
}

/// The rows that one line or two read, in order.
fn shared_rows(windows: &Windows, lines: Range<usize>) -> SmallVec<[SharedRow; 8]> {
    let mut rows = SmallVec::<[SharedRow; 8]>::new();
    for (position, line) in lines.enumerate() {
        for Row { pixel, tap } in windows.rows(line) {
            let at = rows.partition_point(|row| row.pixel < pixel);
            if rows.get(at).is_none_or(|row| row.pixel != pixel) {
                rows.insert(at, SharedRow { pixel, taps: [None; 2] });
            }
            rows[at].taps[position] = Some(tap);
        }
    }
    rows
}

/// What one line of results, or two, are made from.
struct Band<'a> {
    windows: &'a Windows,
    images: &'a [f32],
    weights: &'a [f32],
    rows: &'a [SharedRow],
    adjust: Operands<'a, f32>,
}

impl Band<'_> {
    #[inline(always)]
    fn compute<S: Simd, const TAPS: usize, const STRIDE: usize>(
        &self,
        simd: S,
        to: &mut RowsMut<'_, f32>,
    ) {
        let (across, mut done) = (self.windows.across(), 0);
        let count = across.count;
        while done < count {
            // The last tile may overlap the one before it.
            let first = done.min(count.saturating_sub(PIXELS));
            let (left, span) = (first * STRIDE, (PIXELS - 1) * STRIDE + TAPS);
            let is_inside = left + TAPS / 2 >= across.before
                && left + span - TAPS / 2 <= across.before + across.size;
            if count >= PIXELS && is_inside && !matches!(count - done, 1..=FEW_PIXELS | 8) {
                done = first + PIXELS;
                self.tiles::<S, TAPS, STRIDE, PIXELS>(simd, first..done, to);
            } else {
                let pixels = done..count.min(done + FEW_PIXELS);
                done = pixels.end;
                self.tiles::<S, TAPS, STRIDE, FEW_PIXELS>(simd, pixels, to);
            }
        }
    }

    /// Computes all channels of some pixels in each line. A tile of [`PIXELS`] must be full, and have
    /// padding only in its outer `TAPS / 2` columns.
    #[inline(never)]
    fn tiles<S: Simd, const TAPS: usize, const STRIDE: usize, const COUNT: usize>(
        &self,
        simd: S,
        pixels: Range<usize>,
        to: &mut RowsMut<'_, f32>,
    ) {
        vectorize!(simd, {
            // Copies can stay in registers; captured variables would be read again after each store.
            let (&Self { images, weights, rows, adjust, .. }, across) =
                (self, self.windows.across());
            let ([height, channels], lanes) = (to.size(), S::f32s::LEN);
            let (first, count) =
                (pixels.start, if COUNT == PIXELS { PIXELS } else { pixels.len() });
            let (mut to, zero) = (to.part(0..height, 0..channels), S::f32s::splat(simd, 0.0));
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
                let (mut upper, mut lower) = ([[zero]; COUNT], [[zero]; COUNT]);
                for row in rows {
                    let start =
                        row.pixel.wrapping_add(left).wrapping_mul(channels).wrapping_add(channel);
                    macro_rules! add_row {
                        ($($tap:ident => $sums:ident),*) => {{
                            $(let (mut factors, tap) = ([zero; TAPS], $tap * channels + channel);
                            // SAFETY: the row's taps are a window's, and the lanes are within a tap.
                            unroll!(at in TAPS => factors[at] = unsafe { load(simd, weights, tap + at * channels) });
                            let $tap = factors;)*
                            unroll!(high in ((COUNT - 1) * STRIDE + TAPS).div_ceil(4) => unroll!(low in 4 => {
                                let column = 4 * high + low;
                                if column < span && is_inside(column) {
                                    // SAFETY: the pixel is in the image, and the lanes are within it.
                                    let x = unsafe { load(simd, images, start.wrapping_add(column * channels)) };
                                    $(spread::<S, TAPS, STRIDE, COUNT>(x, column, &$tap, &mut $sums);)*
                                }
                            }));
                        }};
                    }
                    match row.taps {
                        [Some(above), None] => add_row!(above => upper),
                        _ if const { !has_many_registers::<S>() } => {
                            unreachable!("there is one line")
                        }
                        [Some(above), Some(below)] => add_row!(above => upper, below => lower),
                        [None, Some(below)] => add_row!(below => lower),
                        [None, None] => {}
                    }
                }
                macro_rules! store_line {
                    ($sums:ident, $first:expr) => {{
                        let mut to = to.part($first..$first + count, 0..channels);
                        let adjust = adjust.at(channel, $first * channels + channel);
                        adjust.apply::<S, COUNT, 1>(&mut $sums, channels);
                        unroll!(pixel in COUNT => if pixel < count {
                            $sums[pixel][0].store_slice(&mut to.row(pixel)[channel..][..lanes]);
                        });
                    }};
                }
                store_line!(upper, first);
                if const { has_many_registers::<S>() } && height > across.count {
                    store_line!(lower, across.count + first);
                }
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
