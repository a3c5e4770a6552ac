//! The innermost loops of a reduction.

use crate::Level;
use crate::simd::{Combine, FOLD_ROWS, Lane, dispatch, fold_lanes, load_partial, store_partial};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

/// The rows that are read together, few enough for the hardware to prefetch each.
const STREAMS: usize = 8;

/// What a kernel combines.
#[derive(Clone, Copy)]
pub enum Lines {
    /// Each result is of this many adjacent elements.
    Rows(usize),
    /// Each `width` results are of the columns of a matrix. The matrices follow each other.
    Columns {
        rows: usize,
        width: usize,
        /// The elements from one row to the next.
        stride: usize,
        /// Whether the results hold those of earlier rows.
        continues: bool,
    },
}

/// [`run`] for some dtype and operation.
pub type Kernel = fn(Level, Lines, &[u8], &mut [u8]);

pub fn run<T: Lane, C: Combine>(level: Level, lines: Lines, from: &[u8], to: &mut [u8]) {
    let to = cast_slice_mut::<u8, T>(to);
    if let Lines::Rows(0) = lines {
        return to.fill(C::identity());
    }
    let from = cast_slice::<u8, T>(from);
    match lines {
        Lines::Rows(len) => dispatch!(level, simd => {
            let (mut from, mut totals) = (from, [T::Vector::splat(simd, C::identity::<T>()); FOLD_ROWS]);
            for results in to.chunks_mut(FOLD_ROWS.min(totals[0].as_slice().len())) {
                for total in &mut totals[..results.len()] {
                    let row = from.split_off(..len).expect("each result has its row");
                    *total = along::<_, T, C>(simd, row);
                }
                let folded = fold_lanes!(totals, results.len(), |a, b| C::combine::<_, T>(a, b));
                store_partial(folded, results);
            }
        }),
        Lines::Columns { rows, width, stride, continues } => dispatch!(level, simd => {
            for (matrix, results) in from.chunks(rows * stride).zip(to.chunks_mut(width)) {
                down::<_, T, C>(simd, matrix, stride, continues, results);
            }
        }),
    }
}

/// Combines `items` into the lanes of one vector.
#[inline(always)]
fn along<S: Simd, T: Lane, C: Combine>(simd: S, items: &[T]) -> T::Vector<S> {
    let (identity, lanes) = (T::Vector::splat(simd, C::identity::<T>()), T::Vector::<S>::LEN);
    if items.len() <= lanes {
        return load_partial(items, identity);
    }
    let mut total = identity;
    let quads = items.chunks_exact(4 * lanes);
    let rest = quads.remainder();
    for items in quads {
        let mut quad = [identity; 4];
        for at in 0..4 {
            quad[at] = T::Vector::from_slice(simd, &items[at * lanes..][..lanes]);
        }
        total = C::combine::<S, T>(total, C::quad::<S, T>(quad));
    }
    for items in rest.chunks(lanes) {
        total = C::combine::<S, T>(total, load_partial(items, identity));
    }
    total
}

/// Combines the rows of `from`, which begin `stride` apart, column by column.
#[inline(always)]
fn down<S: Simd, T: Lane, C: Combine>(
    simd: S,
    from: &[T],
    stride: usize,
    mut continues: bool,
    results: &mut [T],
) {
    let (identity, lanes) = (T::Vector::splat(simd, C::identity::<T>()), T::Vector::<S>::LEN);
    let band = if stride <= 4 * lanes { from.len() } else { STREAMS * stride };
    for band in from.chunks(band) {
        let mut column = 0;
        let mut blocks = results.chunks_exact_mut(4 * lanes);
        for results in &mut blocks {
            let (mut totals, mut start) = ([identity; 4], column);
            for at in (0..4).filter(|_| continues) {
                totals[at] = T::Vector::from_slice(simd, &results[at * lanes..][..lanes]);
            }
            while let Some(items) = band.get(start..start + 4 * lanes) {
                for at in 0..4 {
                    let next = T::Vector::from_slice(simd, &items[at * lanes..][..lanes]);
                    totals[at] = C::combine::<S, T>(totals[at], next);
                }
                start += stride;
            }
            for at in 0..4 {
                totals[at].store_slice(&mut results[at * lanes..][..lanes]);
            }
            column += 4 * lanes;
        }
        for results in blocks.into_remainder().chunks_mut(lanes) {
            let mut total = if continues { load_partial(results, identity) } else { identity };
            let mut start = column;
            while let Some(items) = band.get(start..start + results.len()) {
                total = C::combine::<S, T>(total, load_partial(items, identity));
                start += stride;
            }
            store_partial(total, results);
            column += lanes;
        }
        continues = true;
    }
}
