//! Multiplies rows of the left operand by one panel of the right.
//!
//! The left operand is read where it lies, one element at a time, so it needs no packing. Each result
//! is summed in order of depth whatever tile it falls in.

use super::adjust::Operands;
use super::offsets::{Offsets, Rows};
use crate::Level;
use crate::copy::Transpose;
use crate::math::Real;
use crate::memory::{LINE, RowsMut, span};
use crate::simd::{
    dispatch, fold_lanes, has_many_registers, load_partial, prefetch, store_partial, unroll,
    vectorize,
};
use bytemuck::Pod;
use fearless_simd::prelude::*;
use std::ops::Range;

/// The rows in a full tile of results.
pub const TILE_ROWS: usize = 6;

/// The like where a row is one vector. With fewer, each sum would wait for its last step.
const NARROW_TILE_ROWS: usize = 8;

/// How many rows before their turn a copy asks for them.
const ROWS_AHEAD: usize = 16;

/// The widths of a vector and of a full panel, in elements of `size` bytes.
pub fn widths(level: Level, size: usize) -> [usize; 2] {
    fn bytes<S: Simd>(_: S) -> [usize; 2] {
        [S::u8s::LEN, S::u8s::LEN * if has_many_registers::<S>() { 4 } else { 2 }]
    }
    dispatch!(level, simd => bytes(simd)).map(|bytes| bytes / size)
}

/// The operands for a strip of results.
#[derive(Clone, Copy)]
pub struct Panel<'a, T> {
    pub a: &'a [T],
    pub rows: Rows<'a>,
    pub steps: Offsets<'a>,
    /// A row for each step, readable to a whole number of vectors. Or one column with stride 1, if the
    /// steps are adjacent.
    pub b: &'a [T],
    pub b_stride: usize,
    /// The panel that comes next, to fetch meanwhile.
    pub next: &'a [T],
    /// Whether to add to the results so far.
    pub resume: bool,
    /// What to do to the results at the end, and the distance between the rows of the product.
    pub adjust: Operands<'a, T>,
    pub stride: usize,
}

impl<'a, T: Default> Panel<'a, T> {
    /// A plain product.
    #[inline]
    pub fn new(
        a: &'a [T],
        rows: Rows<'a>,
        steps: Offsets<'a>,
        b: &'a [T],
        b_stride: usize,
    ) -> Self {
        let (next, resume, adjust, stride) = Default::default();
        Self { a, rows, steps, b, b_stride, next, resume, adjust, stride }
    }

    /// All that the steps reach of a row of the left operand, which is empty if there are none.
    #[inline(always)]
    fn row(&self, row: usize) -> &'a [T] {
        &self.a.get(self.rows.start(row)..).unwrap_or_default()[..self.steps.reach()]
    }
}

/// An element of a matrix product. Signed integers use the unsigned code, as both wrap alike.
pub trait Multiply: Pod + Default + Send + Sync + Transpose {
    fn multiply(level: Level, panel: &Panel<'_, Self>, results: RowsMut<'_, Self>);

    /// Copies rows that are `stride` apart, and adjusts them if they are floats.
    fn copy(
        _: Level,
        from: &[Self],
        stride: usize,
        _: &Operands<'_, Self>,
        mut to: RowsMut<'_, Self>,
    ) {
        let [rows, columns] = to.size();
        (0..rows).for_each(|row| to.row(row).copy_from_slice(&from[row * stride..][..columns]));
    }
}

macro_rules! multiply {
    (ints $($int:ty)*; floats $($float:ty)*) => {
        $(impl Multiply for $int {
            fn multiply(_: Level, panel: &Panel<'_, Self>, mut results: RowsMut<'_, Self>) {
                for row in 0..results.size()[0] {
                    let sums = results.row(row);
                    if !panel.resume {
                        sums.fill(0);
                    }
                    let a = panel.row(row);
                    for (&step, b) in panel.steps.all().iter().zip(panel.b.chunks(panel.b_stride)) {
                        let a = a[step as usize];
                        for (sum, b) in sums.iter_mut().zip(b) {
                            *sum = sum.wrapping_add(a.wrapping_mul(*b));
                        }
                    }
                }
            }
        })*

        $(impl Multiply for $float {
            fn multiply(level: Level, panel: &Panel<'_, Self>, mut results: RowsMut<'_, Self>) {
                dispatch!(level, simd => strip(simd, panel, &mut results));
            }

            fn copy(
                level: Level,
                from: &[Self],
                stride: usize,
                adjust: &Operands<'_, Self>,
                to: RowsMut<'_, Self>,
            ) {
                dispatch!(level, simd => copy_adjusted(simd, from, stride, *adjust, to));
            }
        })*
    };
}

multiply!(ints u8 u16 u32 u64; floats f32 f64);

#[inline(always)]
fn strip<S: Simd, T: Real>(simd: S, panel: &Panel<'_, T>, results: &mut RowsMut<'_, T>) {
    match results.size()[1].div_ceil(T::Native::<S>::LEN) {
        1 if panel.b_stride == 1 => dots(simd, panel, results),
        1 => tiles::<S, T, 1>(simd, panel, results),
        2 => tiles::<S, T, 2>(simd, panel, results),
        3 if const { has_many_registers::<S>() } => tiles::<S, T, 3>(simd, panel, results),
        4 if const { has_many_registers::<S>() } => tiles::<S, T, 4>(simd, panel, results),
        vectors => unreachable!("no panel is {vectors} vectors wide"),
    }
}

/// Covers the results with as few tiles as can, of heights that differ by at most 1.
#[inline(always)]
fn tiles<S: Simd, T: Real, const VECTORS: usize>(
    simd: S,
    panel: &Panel<'_, T>,
    results: &mut RowsMut<'_, T>,
) {
    let rows = results.size()[0];
    let count = rows.div_ceil(if VECTORS == 1 { NARROW_TILE_ROWS } else { TILE_ROWS });
    let (height, taller) = if count == 1 { (rows, 0) } else { (rows / count, rows % count) };
    let split = taller * (height + 1);
    for (height, rows) in [(height + 1, 0..split), (height, split..rows)] {
        match height {
            _ if rows.is_empty() => {}
            1 => tiles_of::<S, T, 1, VECTORS>(simd, panel, rows, results),
            2 => tiles_of::<S, T, 2, VECTORS>(simd, panel, rows, results),
            3 => tiles_of::<S, T, 3, VECTORS>(simd, panel, rows, results),
            4 => tiles_of::<S, T, 4, VECTORS>(simd, panel, rows, results),
            5 => tiles_of::<S, T, 5, VECTORS>(simd, panel, rows, results),
            7 if const { VECTORS == 1 } => tiles_of::<S, T, 7, 1>(simd, panel, rows, results),
            8 if const { VECTORS == 1 } => tiles_of::<S, T, 8, 1>(simd, panel, rows, results),
            _ => tiles_of::<S, T, TILE_ROWS, VECTORS>(simd, panel, rows, results),
        }
    }
}

/// Computes some rows in registers, `ROWS` at a time.
#[inline(never)]
#[allow(unsafe_code)]
fn tiles_of<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    panel: &Panel<'_, T>,
    rows: Range<usize>,
    results: &mut RowsMut<'_, T>,
) {
    vectorize!(simd, {
        // A copy can stay in registers; the original would be read again after each store.
        let panel @ Panel { steps, b_stride, next, stride, .. } = *panel;
        let depth = steps.all().len();
        let (lanes, zero) = (T::Native::<S>::LEN, T::Native::splat(simd, T::default()));
        let b = &panel.b[..span([depth, VECTORS * lanes], b_stride)];
        let [height, width] = results.size();
        let mut results = results.columns(0..width);
        // Only the last vector of a row can be partial.
        assert!(width > (VECTORS - 1) * lanes);
        // Each tile fetches its own part of the next panel, up to two lines in a step.
        let lines = if VECTORS > 2 { 2 } else { 1 };
        let pace = (size_of_val(next) * ROWS).div_ceil((height * depth).max(1)).min(lines * LINE);
        let mut next = next.as_ptr().wrapping_byte_add(rows.start / ROWS * depth * pace);
        if pace == 0 {
            next = b.as_ptr();
        }
        for first in rows.step_by(ROWS) {
            let mut a: [&[T]; ROWS] = [&[]; ROWS];
            unroll!(row in ROWS => a[row] = panel.row(first + row));
            let mut results = results.part(first..first + ROWS, 0..width);
            let mut sums = [[zero; VECTORS]; ROWS];
            if panel.resume {
                unroll!(row in ROWS => {
                    let results = results.row(row);
                    unroll!(at in VECTORS => sums[row][at] = load_partial(&results[at * lanes..], zero));
                });
            }
            panel.adjust.at(0, first * stride).prefetch::<ROWS, VECTORS>(stride, lanes);
            for (step, &offset) in steps.all().iter().enumerate() {
                if ROWS > 2 && VECTORS > 1 {
                    prefetch(next);
                    if lines == 2 {
                        prefetch(next.wrapping_byte_add(LINE));
                    }
                    next = next.wrapping_byte_add(pace);
                }
                let mut bs = [zero; VECTORS];
                // SAFETY: `b` was cut to span `depth` rows of these vectors.
                unroll!(at in VECTORS => bs[at] = unsafe { load(simd, b, step * b_stride + at * lanes) });
                unroll!(row in ROWS => {
                    // SAFETY: the row was cut to the reach of the steps.
                    let a = T::Native::splat(simd, unsafe { *a[row].get_unchecked(offset as usize) });
                    unroll!(at in VECTORS => sums[row][at] = a.mul_add(bs[at], sums[row][at]));
                });
            }
            panel.adjust.at(0, first * stride).apply::<S, ROWS, VECTORS>(&mut sums, stride);
            unroll!(row in ROWS => {
                let results = results.row(row);
                unroll!(at in VECTORS => store_partial(sums[row][at], &mut results[at * lanes..]));
            });
        }
    });
}

/// The vector of `items` from `start` on.
///
/// # Safety
/// All its lanes must lie in `items`.
#[inline(always)]
#[allow(unsafe_code)]
pub unsafe fn load<S: Simd, V: SimdBase<S>>(simd: S, items: &[V::Element], start: usize) -> V {
    // SAFETY: the caller's promise is passed on.
    V::from_slice(simd, unsafe { items.get_unchecked(start..start + V::LEN) })
}

/// Multiplies by a single column, with the lanes along the depth.
#[inline(always)]
fn dots<S: Simd, T: Real>(simd: S, panel: &Panel<'_, T>, results: &mut RowsMut<'_, T>) {
    let (lanes, zero) = (T::Native::<S>::LEN, T::Native::splat(simd, T::default()));
    let b = panel.b[..panel.steps.reach()].chunks_exact(4 * lanes);
    for row in 0..results.size()[0] {
        let a = panel.row(row).chunks_exact(4 * lanes);
        let mut sums = [zero; 4];
        for (a, b) in a.remainder().chunks(lanes).zip(b.remainder().chunks(lanes)) {
            sums[0] = load_partial(a, zero).mul_add(load_partial(b, zero), sums[0]);
        }
        for (a, b) in a.zip(b.clone()) {
            for at in 0..4 {
                let a = T::Native::from_slice(simd, &a[at * lanes..][..lanes]);
                let b = T::Native::from_slice(simd, &b[at * lanes..][..lanes]);
                sums[at] = a.mul_add(b, sums[at]);
            }
        }
        let result = &mut results.row(row)[0];
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        let mut sum = [[fold_lanes!(sums, 1, |a, b| a + b)]];
        if panel.resume {
            sum[0][0] += *result;
        }
        panel.adjust.at(0, row * panel.stride).apply::<S, 1, 1>(&mut sum, 0);
        *result = sum[0][0][0];
    }
}

#[inline(always)]
fn copy_adjusted<S: Simd, T: Real>(
    simd: S,
    from: &[T],
    stride: usize,
    adjust: Operands<'_, T>,
    mut to: RowsMut<'_, T>,
) {
    let (lanes, zero) = (T::Native::<S>::LEN, T::Native::splat(simd, T::default()));
    let ([rows, columns], is_plain) = (to.size(), adjust.is_empty());
    for row in 0..rows {
        let (from, to) = (&from[row * stride..], to.row(row));
        assert!(from.len() >= columns);
        if is_plain {
            for column in (0..columns).step_by(lanes) {
                // The hardware does not foresee rows that lie in other pages.
                prefetch(from.as_ptr().wrapping_add(ROWS_AHEAD * stride + column));
                store_partial(load_partial(&from[column..], zero), &mut to[column..]);
            }
            continue;
        }
        let paired = columns - columns % (2 * lanes);
        for column in (0..paired).step_by(2 * lanes) {
            let (from, to) = (&from[column..][..2 * lanes], &mut to[column..][..2 * lanes]);
            let mut tile = [[load_partial(from, zero), load_partial(&from[lanes..], zero)]];
            adjust.at(column, 0).apply::<S, 1, 2>(&mut tile, 0);
            unroll!(at in 2 => store_partial(tile[0][at], &mut to[at * lanes..]));
        }
        for column in (paired..columns).step_by(lanes) {
            let mut tile = [[load_partial(&from[column..], zero)]];
            adjust.at(column, 0).apply::<S, 1, 1>(&mut tile, 0);
            store_partial(tile[0][0], &mut to[column..]);
        }
    }
}
