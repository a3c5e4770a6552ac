//! Runs a [`Chain`] with its accumulator held in vector registers.
//!
//! The accumulator is several vectors wide. It takes a block of elements through the whole chain before
//! it starts the next, so choosing an operation costs one predictable jump for the block, and only
//! values that are needed again are stored.
#![allow(unsafe_code)]

use super::block::{Arithmetic, Block};
use super::chain::{Chain, Entry, STRIP_ROWS};
use super::source::{Form, QUADS, RAGGED, SPREAD, group_len};
use crate::Level;
use crate::memory::LINE;
use crate::simd::{has_many_registers, has_masks, vectorize, with_token};
use fearless_simd::prelude::*;
use std::ops::Range;

/// The most bytes in a block.
pub const BLOCK_BYTES: usize = 16 * LINE;

/// About how many positions of several rows are finished together, while they are in the L1 cache.
const STRIP: usize = 2048;

/// # Safety
/// As for [`Chain::run`].
pub unsafe fn run<T: Arithmetic>(
    chain: &Chain,
    level: Level,
    table: &[Entry],
    height: usize,
    len: usize,
) {
    // Choosing blocks takes no vectors, and so no function that is compiled for the level.
    with_token!(level, simd => Whole { simd, chain, table }.run::<T>(height, len));
}

/// Some rows, and some columns of them.
type Area = [Range<usize>; 2];

/// All the positions of a call to [`run`], whose promise holds for the operands.
///
/// Each position is in one block. Those of a row, and those of a column, come in order; and every
/// four vectors from the start of a row are one group. Folds rely on all that.
struct Whole<'a, S> {
    simd: S,
    chain: &'a Chain,
    table: &'a [Entry],
}

impl<S: Simd> Whole<'_, S> {
    #[inline(always)]
    fn run<T: Arithmetic>(&self, height: usize, len: usize) {
        let quad = 4 * T::Vector::<S>::LEN;
        if height == 1 && len < quad {
            return self.ragged::<T>([0..1, 0..len]);
        }
        let strip = if height == 1 { 1 } else { (STRIP / len + 1).next_multiple_of(STRIP_ROWS) };
        for top in (0..height).step_by(strip) {
            let (rows, whole) = (top..height.min(top + strip), len - len % quad);
            let mut area = [rows.clone(), 0..whole];
            if const { T::IS_FLOAT && has_many_registers::<S>() } {
                if self.chain.is_light {
                    area = self.quads::<T, 16>(area);
                }
                area = self.quads::<T, 8>(area);
            } else if const { T::IS_FLOAT } && self.chain.is_light {
                area = self.quads::<T, 8>(area);
            }
            if const { T::IS_FLOAT && has_masks::<S>() } {
                self.cover::<T, 4, RAGGED>(area, [0; 2]);
            } else {
                self.cover::<T, 4, QUADS>(area, [0; 2]);
            }
            if whole < len {
                self.tails::<T>([rows, whole..len]);
            }
        }
    }

    /// Covers whole quads with blocks of `N` vectors, and gives the corner that is left.
    #[inline(always)]
    fn quads<T: Arithmetic, const N: usize>(&self, [rows, columns]: Area) -> Area {
        let (lanes, lone) = (T::Vector::<S>::LEN, rows.end - rows.len() % (N / 4));
        let end = columns.end - columns.len() % (N * lanes);
        // A block that runs down the rows folds them before it stores anything.
        let folds_down = self.chain.ops.last().is_some_and(|op| op.code.folds_down());
        let along = if folds_down { columns.start } else { end };
        self.cover::<T, N, QUADS>([rows.start..lone, columns.start..along], [0, 4 * lanes]);
        self.cover::<T, N, QUADS>([rows.start..lone, along..columns.end], [1, 0]);
        self.cover::<T, N, QUADS>([lone..rows.end, columns.start..end], [0, 4 * lanes]);
        [lone..rows.end, end..columns.end]
    }

    /// Covers columns that are too few for a quad.
    #[inline(always)]
    fn tails<T: Arithmetic>(&self, [mut rows, columns]: Area) {
        if const { T::IS_FLOAT } {
            let height = if has_many_registers::<S>() { 8 } else { 4 };
            let strips = rows.start..rows.end - rows.len() % height;
            let partial = if has_masks::<S>() { 0 } else { columns.end % T::Vector::<S>::LEN };
            let area = [strips.clone(), columns.start..columns.end - partial];
            if const { has_many_registers::<S>() } {
                self.cover::<T, 8, SPREAD>(area, [1, 0]);
            } else {
                self.cover::<T, 4, SPREAD>(area, [1, 0]);
            }
            self.ragged::<T>([strips.clone(), columns.end - partial..columns.end]);
            rows.start = strips.end;
        }
        self.ragged::<T>([rows, columns]);
    }

    /// Covers such columns row by row.
    #[inline(always)]
    fn ragged<T: Arithmetic>(&self, area: Area) {
        if const { T::IS_FLOAT && has_masks::<S>() } && area[1].len() > T::Vector::<S>::LEN {
            self.cover::<T, 4, RAGGED>(area, [0; 2]);
        } else {
            self.cover::<T, 1, RAGGED>(area, [0; 2]);
        }
    }

    /// Covers an area with blocks whose groups are `step` rows and columns apart.
    #[inline(always)]
    fn cover<T: Arithmetic, const N: usize, const FORM: Form>(&self, area: Area, step: [usize; 2]) {
        if !area[0].is_empty() && !area[1].is_empty() {
            self.each_block::<T, N, FORM>(&area, &step);
        }
    }

    #[inline(never)]
    fn each_block<T: Arithmetic, const N: usize, const FORM: Form>(
        &self,
        area: &Area,
        step: &[usize; 2],
    ) {
        let simd = self.simd;
        vectorize!(simd, {
            // Copies can stay in registers; captured variables would be read again after each store.
            let (ops, table, [rows, columns]) = (&self.chain.ops[..], self.table, area.clone());
            let group = const { group_len(FORM, N) };
            let (width, others) = (group * T::Vector::<S>::LEN, N / group - 1);
            let step = if FORM == SPREAD { [1, 0] } else { *step };
            let mut corner = [rows.start, columns.start];
            while corner[0] < rows.end {
                let len = if FORM == QUADS { width } else { width.min(columns.end - corner[1]) };
                Block::<S, N, FORM> { simd, table, corner, step, len }.run::<T>(ops);
                corner[1] += others * step[1] + width;
                if corner[1] >= columns.end {
                    corner = [corner[0] + others * step[0] + 1, columns.start];
                }
            }
        })
    }
}
