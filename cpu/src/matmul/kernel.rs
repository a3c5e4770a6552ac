//! Multiplies rows of the left operand by one panel of the right.
//!
//! The left operand is read where it lies, one element at a time, so it needs no packing. Each result
//! is summed in order of depth whatever tile it falls in.

use crate::Level;
use crate::copy::Transpose;
use crate::math::{Floats, Real};
use crate::memory::{LINE, RowsMut, span};
use crate::simd::{
    dispatch, fold_lanes, has_many_registers, load_partial, prefetch, store_partial, unroll,
    vectorize,
};
use bytemuck::Pod;
use fearless_simd::prelude::*;

/// The rows in a full tile of results.
pub const TILE_ROWS: usize = 6;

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
    pub depth: usize,
    /// Rows of `depth` elements.
    pub a: &'a [T],
    pub a_stride: usize,
    /// `depth` rows, each readable to a whole number of vectors; or one column, with stride 1.
    pub b: &'a [T],
    pub b_stride: usize,
    /// The panel that comes next, to fetch meanwhile.
    pub next: &'a [T],
    /// Whether to add to the results so far.
    pub resume: bool,
    /// What to add to each column at the end.
    pub bias: Option<&'a [T]>,
    /// Whether to raise negative results to 0 at the end.
    pub relu: bool,
}

/// An element of a matrix product. Signed integers use the unsigned code, as both wrap alike.
pub trait Multiply: Pod + Transpose {
    fn multiply(level: Level, panel: &Panel<'_, Self>, results: RowsMut<'_, Self>);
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
                    let a = &panel.a[row * panel.a_stride..][..panel.depth];
                    for (a, b) in a.iter().zip(panel.b.chunks(panel.b_stride)) {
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
        })*
    };
}

multiply!(ints u8 u16 u32 u64; floats f32 f64);

#[inline(always)]
fn strip<S: Simd, T: Real>(simd: S, panel: &Panel<'_, T>, results: &mut RowsMut<'_, T>) {
    match results.size()[1].div_ceil(T::Native::<S>::LEN) {
        1 if panel.b_stride == 1 => dots(T::Native::splat(simd, T::default()), panel, results),
        1 => tiles::<S, T, 1>(simd, panel, results),
        2 => tiles::<S, T, 2>(simd, panel, results),
        3 if const { has_many_registers::<S>() } => tiles::<S, T, 3>(simd, panel, results),
        4 if const { has_many_registers::<S>() } => tiles::<S, T, 4>(simd, panel, results),
        vectors => unreachable!("no panel is {vectors} vectors wide"),
    }
}

#[inline(always)]
fn tiles<S: Simd, T: Real, const VECTORS: usize>(
    simd: S,
    panel: &Panel<'_, T>,
    results: &mut RowsMut<'_, T>,
) {
    let mut row = 0;
    while row < results.size()[0] {
        row += match results.size()[0] - row {
            1 => tile::<S, T, 1, VECTORS>(simd, panel, row, results),
            2 | 3 => tile::<S, T, 2, VECTORS>(simd, panel, row, results),
            4 | 5 | 8 => tile::<S, T, 4, VECTORS>(simd, panel, row, results),
            _ => tile::<S, T, TILE_ROWS, VECTORS>(simd, panel, row, results),
        };
    }
}

/// Computes `ROWS` rows from `first` in registers, and returns that number.
#[inline(never)]
#[allow(unsafe_code)]
fn tile<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    panel: &Panel<'_, T>,
    first: usize,
    results: &mut RowsMut<'_, T>,
) -> usize {
    vectorize!(simd, {
        let &Panel { depth, a_stride, b_stride, .. } = panel;
        let (lanes, zero) = (T::Native::<S>::LEN, T::Native::splat(simd, T::default()));
        let a = &panel.a[first * a_stride..][..span([ROWS, depth], a_stride)];
        let b = &panel.b[..span([depth, VECTORS * lanes], b_stride)];
        // Only the last vector of a row can be partial.
        assert!(results.size()[1] > (VECTORS - 1) * lanes && first + ROWS <= results.size()[0]);
        let mut sums = [[zero; VECTORS]; ROWS];
        if panel.resume {
            unroll!(row in ROWS => {
                let results = results.row(first + row);
                unroll!(at in VECTORS => sums[row][at] = load_partial(&results[at * lanes..], zero));
            });
        }
        // Each tile fetches its own part of the next panel, and a double part if there are few tiles.
        let line = LINE / size_of::<T>();
        let pace = if VECTORS * lanes > line && results.size()[0] < 4 * TILE_ROWS {
            2 * line
        } else {
            line
        };
        let next = panel.next.get(first.div_ceil(TILE_ROWS) * depth * pace..).unwrap_or(b).as_ptr();
        for step in 0..depth {
            if ROWS > 2 && VECTORS > 1 {
                prefetch(next.wrapping_add(step * pace));
                prefetch(next.wrapping_add(step * pace + pace - line));
            }
            let mut bs = [zero; VECTORS];
            unroll!(at in VECTORS => {
                let start = step * b_stride + at * lanes;
                // SAFETY: `b` was cut to span `depth` rows of these vectors.
                bs[at] = T::Native::from_slice(simd, unsafe { b.get_unchecked(start..start + lanes) });
            });
            unroll!(row in ROWS => {
                // SAFETY: `a` was cut to span these rows of `depth` elements.
                let a = T::Native::splat(simd, unsafe { *a.get_unchecked(row * a_stride + step) });
                unroll!(at in VECTORS => sums[row][at] = a.mul_add(bs[at], sums[row][at]));
            });
        }
        if let Some(bias) = panel.bias {
            unroll!(at in VECTORS => {
                let bias = load_partial(&bias[at * lanes..], zero);
                unroll!(row in ROWS => sums[row][at] += bias);
            });
        }
        if panel.relu {
            unroll!(row in ROWS => unroll!(at in VECTORS => sums[row][at] = relu(sums[row][at])));
        }
        unroll!(row in ROWS => {
            let results = results.row(first + row);
            unroll!(at in VECTORS => store_partial(sums[row][at], &mut results[at * lanes..]));
        });
    });
    ROWS
}

/// `max(x, 0)`. Adding 0 turns `-0.0` into `0.0`.
#[inline(always)]
fn relu<S: Simd, V: Floats<S>>(x: V) -> V {
    x.at_least(0.0) + x.all(0.0)
}

/// Multiplies by a single column, with the lanes along the depth.
#[inline(always)]
fn dots<S: Simd, V: Floats<S>>(
    zero: V,
    panel: &Panel<'_, V::Element>,
    results: &mut RowsMut<'_, V::Element>,
) {
    let (simd, b) = (zero.token(), panel.b[..panel.depth].chunks_exact(4 * V::LEN));
    for row in 0..results.size()[0] {
        let a = panel.a[row * panel.a_stride..][..panel.depth].chunks_exact(4 * V::LEN);
        let mut sums = [zero; 4];
        for (a, b) in a.remainder().chunks(V::LEN).zip(b.remainder().chunks(V::LEN)) {
            sums[0] = load_partial(a, zero).mul_add(load_partial(b, zero), sums[0]);
        }
        for (a, b) in a.zip(b.clone()) {
            for at in 0..4 {
                let (a, b) = (&a[at * V::LEN..][..V::LEN], &b[at * V::LEN..][..V::LEN]);
                sums[at] = V::from_slice(simd, a).mul_add(V::from_slice(simd, b), sums[at]);
            }
        }
        let result = &mut results.row(row)[0];
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
        let mut sum = fold_lanes!(sums, 1, |a, b| a + b);
        if panel.resume {
            sum += *result;
        }
        if let Some(bias) = panel.bias {
            sum += bias[0];
        }
        *result = if panel.relu { relu(sum)[0] } else { sum[0] };
    }
}
