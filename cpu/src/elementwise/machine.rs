//! Runs a [`Chain`] with its accumulator held in vector registers.
//!
//! The accumulator is several vectors wide. It takes a block of elements through the whole chain before
//! it starts the next, so choosing an operation costs one predictable jump for the block, and only
//! values that are needed again are stored.
#![allow(unsafe_code)]

use super::block::{Arithmetic, Block};
use super::chain::{Chain, Entry, Op, STRIP_ROWS};
use crate::Level;
use crate::memory::LINE;
use crate::simd::{dispatch, has_many_registers, has_masks, vectorize};
use fearless_simd::prelude::*;
use std::ops::Range;

/// The most bytes in a block.
pub const BLOCK_BYTES: usize = 16 * LINE;

/// About how many positions of several rows are finished together, while they are in the L1 cache.
const STRIP: usize = 2048;

/// # Safety
/// As for [`Chain::run`].
pub unsafe fn run<T: Arithmetic>(chain: &Chain, level: Level, table: &[Entry], size: [usize; 2]) {
    dispatch!(level, simd => Whole { simd, ops: &chain.ops, table }.run::<T>(chain.is_light, size));
}

/// All the positions of a call to [`run`], whose promise holds for the operands.
#[derive(Clone, Copy)]
struct Whole<'a, S> {
    simd: S,
    ops: &'a [Op],
    table: &'a [Entry],
}

impl<S: Simd> Whole<'_, S> {
    #[inline(always)]
    fn run<T: Arithmetic>(self, is_light: bool, size: [usize; 2]) {
        if size[0] == 1 && size[1] <= T::Vector::<S>::LEN {
            self.each_block::<T, 1, false>(0..1, 0..size[1], [0; 2]);
        } else if const { T::IS_FLOAT && has_many_registers::<S>() } {
            self.cover::<T, 16, 8>(is_light, size);
        } else {
            self.cover::<T, 8, 4>(is_light, size);
        }
    }

    /// Covers each row with the largest blocks that fit: of `WIDE` vectors, of `N`, and of one.
    #[inline(always)]
    fn cover<T: Arithmetic, const WIDE: usize, const N: usize>(
        self,
        is_light: bool,
        [height, len]: [usize; 2],
    ) {
        let lanes = T::Vector::<S>::LEN;
        let wide = if T::IS_FLOAT && is_light { len - len % (WIDE * lanes) } else { 0 };
        let along = len - len % (N * lanes);
        let strip = if height == 1 { 1 } else { (STRIP / len + 1).next_multiple_of(STRIP_ROWS) };
        for top in (0..height).step_by(strip) {
            let rows = top..height.min(top + strip);
            if const { T::IS_FLOAT } {
                self.along::<T, WIDE>(rows.clone(), 0..wide);
                self.along::<T, N>(rows.clone(), wide..along);
                self.tails::<T, N>(rows, along..len);
            } else {
                self.along::<T, N>(rows.clone(), 0..along);
                self.along::<T, 1>(rows, along..len);
            }
        }
    }

    /// Covers `columns` that are too few for a block of `N` adjacent vectors.
    #[inline(always)]
    fn tails<T: Arithmetic, const N: usize>(self, rows: Range<usize>, columns: Range<usize>) {
        let (lanes, Range { start, end }) = (T::Vector::<S>::LEN, columns);
        // `N` rows make blocks with a vector from each.
        let (strips, lone) =
            (rows.start..rows.end - rows.len() % N, rows.end - rows.len() % N..rows.end);
        let down = if has_masks::<S>() { end } else { end - end % lanes };
        if !strips.is_empty() && start < down {
            self.each_block::<T, N, true>(strips.clone(), start..down, [1, 0]);
        }
        self.along::<T, 1>(strips, down..end);

        // In a row on its own, a block of vectors that overlap beats many blocks of one.
        let mut covered = start;
        if !lone.is_empty() && end - start > N / 2 * lanes {
            let step = (end - start - lanes) / (N - 1);
            covered += (N - 1) * step + lanes;
            self.each_block::<T, N, true>(lone.clone(), start..covered, [0, step]);
        }
        self.along::<T, 1>(lone, covered..end);
    }

    /// Covers a rectangle with blocks of adjacent vectors.
    #[inline(always)]
    fn along<T: Arithmetic, const N: usize>(self, rows: Range<usize>, columns: Range<usize>) {
        if !rows.is_empty() && !columns.is_empty() {
            self.each_block::<T, N, false>(rows, columns, [0; 2]);
        }
    }

    /// Covers a rectangle with blocks. If they are `SPREAD`, their vectors are `step` rows and columns
    /// apart.
    #[inline(never)]
    fn each_block<T: Arithmetic, const N: usize, const SPREAD: bool>(
        self,
        rows: Range<usize>,
        columns: Range<usize>,
        step: [usize; 2],
    ) {
        let Self { simd, ops, table } = self;
        vectorize!(simd, {
            // Copies can stay in registers; captured variables would be read again after each store.
            let (ops, table, rows, columns) = (ops, table, rows.clone(), columns.clone());
            let lanes = T::Vector::<S>::LEN;
            let step = if SPREAD { step } else { [0, lanes] };
            let is_partial = N == 1 || (SPREAD && has_masks::<S>());
            let mut corner = [rows.start, columns.start];
            while corner[0] < rows.end {
                let len = if is_partial { lanes.min(columns.end - corner[1]) } else { lanes };
                Block::<S, N, SPREAD> { simd, table, corner, step, len }.run::<T>(ops);
                corner[1] += (N - 1) * step[1] + lanes;
                if corner[1] >= columns.end {
                    corner = [corner[0] + (N - 1) * step[0] + 1, columns.start];
                }
            }
        })
    }
}
