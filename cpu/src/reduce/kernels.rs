//! The loops of one pass of a reduction.

use super::Pass;
use crate::memory::LINE;
use crate::simd::{FOLD_ROWS, Lane, dispatch, fold_lanes, load_partial, store_partial};
use crate::{Cpu, Level};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

/// The columns that are combined together, so that their results stay in the L1 cache.
const STRIP: usize = 2048;

/// The rows of a strip that are read together, few enough for the hardware to prefetch each.
const STREAMS: usize = 8;

/// An associative operation.
pub trait Combine {
    fn identity<T: Lane>() -> T;
    fn combine<S: Simd, T: Lane>(a: T::Vector<S>, b: T::Vector<S>) -> T::Vector<S>;
}

macro_rules! operations {
    ($($name:ident: $identity:expr, |$a:ident, $b:ident| $result:expr;)*) => {$(
        pub enum $name {}

        impl Combine for $name {
            #[inline(always)]
            fn identity<T: Lane>() -> T {
                $identity
            }

            #[inline(always)]
            fn combine<S: Simd, T: Lane>($a: T::Vector<S>, $b: T::Vector<S>) -> T::Vector<S> {
                $result
            }
        }
    )*};
}

operations! {
    Add: false.into(), |a, b| a + b;
    Multiply: true.into(), |a, b| a * b;
    Greater: T::LEAST, |a, b| T::maximum::<S>(a, b);
    Lesser: T::GREATEST, |a, b| T::minimum::<S>(a, b);
}

/// [`run`] for some dtype and operation.
pub type Kernel = fn(&Cpu, &Pass, &[u8], &mut [u8]);

pub fn run<T: Lane, C: Combine>(cpu: &Cpu, pass: &Pass, from: &[u8], to: &mut [u8]) {
    let (from, to) = (cast_slice::<u8, T>(from), cast_slice_mut::<u8, T>(to));
    if pass.len == 0 {
        return to.fill(C::identity());
    }
    let (unit, cost) = (
        if pass.inner == 1 { 1 } else { LINE },
        pass.chunk.min(pass.len).div_ceil(2) + if pass.inner == 1 { 16 } else { 0 },
    );
    cpu.for_each_chunk(to, unit, cost, |start, to| {
        part::<T, C>(cpu.level(), pass, from, start, to)
    });
}

/// Computes the results from `start` on.
#[inline(never)]
fn part<T: Lane, C: Combine>(
    level: Level,
    pass: &Pass,
    from: &[T],
    start: usize,
    mut to: &mut [T],
) {
    let &Pass { len, inner, chunk, .. } = pass;
    let (group, mut column) = (start / inner, start % inner);
    let mut row = group % pass.chunks() * chunk;
    let mut from = &from[(group / pass.chunks() * len + row) * inner..];
    let mut next_chunk = move || {
        let rows = chunk.min(len - row);
        row = if row + rows == len { 0 } else { row + rows };
        from.split_off(..rows * inner).expect("each result has its chunk")
    };
    dispatch!(level, simd => {
        if inner == 1 {
            let mut totals = [T::Vector::splat(simd, C::identity::<T>()); FOLD_ROWS];
            for results in to.chunks_mut(FOLD_ROWS.min(totals[0].as_slice().len())) {
                for total in &mut totals[..results.len()] {
                    *total = along::<_, T, C>(simd, next_chunk());
                }
                store_partial(fold_lanes!(totals, results.len(), |a, b| C::combine::<_, T>(a, b)), results);
            }
            return;
        }
        while !to.is_empty() {
            let (rows, width) = (next_chunk(), to.len().min(inner - column));
            let results = to.split_off_mut(..width).expect("the row is no wider than the rest");
            for (first, results) in (column..).step_by(STRIP).zip(results.chunks_mut(STRIP)) {
                down::<_, T, C>(simd, &rows[first..], inner, results);
            }
            column = 0;
        }
    });
}

/// Combines `items` into the lanes of one vector.
#[inline(always)]
fn along<S: Simd, T: Lane, C: Combine>(simd: S, items: &[T]) -> T::Vector<S> {
    let (identity, lanes) = (T::Vector::splat(simd, C::identity::<T>()), T::Vector::<S>::LEN);
    if items.len() <= lanes {
        return load_partial(items, identity);
    }
    let mut total = identity;
    let blocks = items.chunks_exact(4 * lanes);
    let rest = blocks.remainder();
    if rest.len() < items.len() {
        let mut totals = [identity; 4];
        for block in blocks {
            for at in 0..4 {
                let next = T::Vector::from_slice(simd, &block[at * lanes..][..lanes]);
                totals[at] = C::combine::<S, T>(totals[at], next);
            }
        }
        let [a, b, c, d] = totals;
        total = C::combine::<S, T>(C::combine::<S, T>(a, b), C::combine::<S, T>(c, d));
    }
    for items in rest.chunks(lanes) {
        total = C::combine::<S, T>(total, load_partial(items, identity));
    }
    total
}

/// Combines the rows of `from`, which begin `stride` apart, column by column.
#[inline(always)]
fn down<S: Simd, T: Lane, C: Combine>(simd: S, from: &[T], stride: usize, results: &mut [T]) {
    let (identity, lanes) = (T::Vector::splat(simd, C::identity::<T>()), T::Vector::<S>::LEN);
    let band = if stride <= lanes { from.len() } else { STREAMS * stride };
    for (index, band) in from.chunks(band).enumerate() {
        for (vector, results) in results.chunks_mut(lanes).enumerate() {
            let mut total = if index == 0 { identity } else { load_partial(results, identity) };
            let mut start = vector * lanes;
            while let Some(items) = band.get(start..start + results.len()) {
                total = C::combine::<S, T>(total, load_partial(items, identity));
                start += stride;
            }
            store_partial(total, results);
        }
    }
}
