//! Runs a stage over ranges of its output, one tile at a time.
#![allow(unsafe_code)]

use super::{GATHERED_BYTES, Operand, Stage};
use crate::Level;
use crate::axes::offset;
use crate::copy::Walk;
use crate::elementwise::chain::Entry;
use crate::elementwise::layout::{Access, Layout};
use crate::elementwise::program::Step;
use crate::operand::{Part, address, bytes, bytes_mut};
use opsmith_model::Result;
use std::ops::Range;

/// One thread's working memory for a [`Stage`].
pub struct Cursor<'a> {
    pub(super) stage: &'a Stage,
    pub(super) bases: &'a [usize],
    pub(super) part: &'a Part,
    /// What the program reads.
    pub(super) table: &'a mut [Entry],
    /// The address of the first buffer for a gathered input.
    pub(super) buffers: usize,
    /// For each of those buffers: where its row starts, and the elements that it skips and has.
    pub(super) held: &'a mut [[usize; 3]],
}

impl Cursor<'_> {
    /// Computes the positions in `range`. If `first` is given, it is the address of just these
    /// positions of the operand at base 0, which must have the output's shape.
    ///
    /// # Safety
    /// The bases must be those of operands of the planned dtypes and shapes. No other thread may
    /// write what is read of the inputs, nor use this range of the outputs.
    #[inline]
    pub unsafe fn run(
        &mut self,
        level: Level,
        first: Option<usize>,
        range: Range<usize>,
    ) -> Result<()> {
        let Stage { layout, operands, tile, .. } = self.stage;
        let (mut start, row_len) = (range.start, layout.row_len);
        let (mut row, mut column) = match layout.outer[..] {
            [] => (0, start),
            _ => (start / row_len, start % row_len),
        };
        while start < range.end {
            let len = (range.end - start).min(row_len - column).min(tile[1]);
            let is_tall = len == row_len && range.end - start >= 2 * len;
            let rows = if is_tall { self.height(row, (range.end - start) / len) } else { 1 };
            let window = first.and_then(|first| {
                let size = operands.iter().find(|it| it.base == 0)?.size;
                let address = address(first, start - range.start, size);
                Some(Entry { address, stride: row_len as isize })
            });
            // SAFETY: the caller's promise is passed on.
            unsafe { self.run_tile(level, window, (row, column), (rows, len))? };
            (start, column) = (start + rows * len, column + len);
            if column == row_len {
                (row, column) = (row + rows, 0);
            }
        }
        Ok(())
    }

    /// Runs a [folding](Stage::folding) stage over the rectangle that begins at position `start`. The
    /// `totals` are one row if their stride is 0, and else a vector for each row.
    ///
    /// # Safety
    /// As for [`Cursor::run`]. The totals must be there, in whole groups of four vectors, and be
    /// this thread's.
    pub unsafe fn fold(
        &mut self,
        level: Level,
        totals: Entry,
        start: usize,
        [rows, len]: [usize; 2],
    ) -> Result<()> {
        let Stage { layout: Layout { row_len, .. }, operands, tile, .. } = self.stage;
        let (top, left, size) =
            (start / row_len, start % row_len, operands[operands.len() - 1].size);
        let mut row = 0;
        while row < rows {
            let height = self.height(top + row, rows - row);
            for column in (0..len).step_by(tile[1]) {
                let skipped = if totals.stride == 0 { column } else { 0 };
                let totals =
                    Entry { address: address(totals.row(row, size), skipped, size), ..totals };
                let area = (height, tile[1].min(len - column));
                // SAFETY: the caller's promise is passed on.
                unsafe { self.run_tile(level, Some(totals), (top + row, left + column), area)? };
            }
            row += height;
        }
        Ok(())
    }

    /// How many of the `rows` from `first` on make one tile.
    #[inline]
    fn height(&self, first: usize, rows: usize) -> usize {
        let alike = self.stage.layout.outer.last().map_or(1, |axis| axis.len - first % axis.len);
        rows.min(alike).min(self.stage.tile[0])
    }

    /// Computes one tile. A `window` says where it is in the operand at base 0.
    ///
    /// # Safety
    /// As for [`Cursor::run`].
    #[inline]
    unsafe fn run_tile(
        &mut self,
        level: Level,
        window: Option<Entry>,
        (row, column): (usize, usize),
        size: (usize, usize),
    ) -> Result<()> {
        let Stage { program, layout, inputs, operands, .. } = self.stage;
        let (mut buffer, columns) = (0, column..column + size.1);
        for (index, &Operand { base, size }) in operands.iter().enumerate() {
            let (window, base) = (window.filter(|_| base == 0), self.bases[base]);
            self.table[index] = match (window, layout.inputs.get(index)) {
                (Some(window), _) => window,
                (None, None) => {
                    let address = address(base, row * layout.row_len + column, size);
                    Entry { address, stride: layout.row_len as isize }
                }
                (None, Some(access)) => {
                    let source = inputs[index].view.offset + offset(&layout.outer, index, row);
                    let (source, stride) = (source as usize, layout.row_stride(index));
                    let address = match access {
                        Access::Contiguous => address(base, source + column, size),
                        Access::Uniform => address(base, source, size),
                        Access::Gathered(walk) => {
                            buffer += 1;
                            // SAFETY: the caller vouches for the input.
                            unsafe { self.gather(index, buffer - 1, walk, source, columns.clone()) }
                        }
                    };
                    Entry { address, stride }
                }
            };
        }
        // SAFETY: the table now has these positions of each operand, and room for each place.
        unsafe { run_steps(level, &program.steps, self.table, size) }
    }

    /// Gives the address of some `columns` of the row of an input that starts at element `source`.
    ///
    /// # Safety
    /// As for [`Cursor::run`].
    unsafe fn gather(
        &mut self,
        input: usize,
        buffer: usize,
        walk: &Walk,
        source: usize,
        columns: Range<usize>,
    ) -> usize {
        let (Operand { base, size }, period) =
            (&self.stage.operands[input], self.stage.layout.period);
        // A row that repeats itself is gathered in whole periods, which serve for any tile.
        let (skip, phase, count) = match (walk.outer_stride(), columns.start % period) {
            (0, phase) => (0, phase, (phase + columns.len()).next_multiple_of(period)),
            _ => (columns.start, 0, columns.len()),
        };
        let (held, buffer) = (&mut self.held[buffer], self.buffers + buffer * GATHERED_BYTES);
        if held[..2] != [source, skip] || held[2] < count {
            *held = [source, skip, count];
            let present = self.stage.inputs[input].present(*self.part);
            let source = source.wrapping_sub(present.start);
            // SAFETY: the caller vouches for the input, and the buffer is ours.
            let (from, to) = unsafe {
                (bytes(self.bases[*base], present, *size), bytes_mut(buffer, 0..count, *size))
            };
            walk.gather_bytes(*size, from, source, skip, to);
        }
        buffer + phase * size
    }
}

/// # Safety
/// As for [`Chain::run`](crate::elementwise::chain::Chain::run), for the operands of every step.
#[inline]
pub unsafe fn run_steps(
    level: Level,
    steps: &[Step],
    table: &[Entry],
    size: (usize, usize),
) -> Result<()> {
    for step in steps {
        match step {
            // SAFETY: the caller's promise is passed on.
            Step::Chain(chain) => unsafe { chain.run(level, table, size) },
            Step::Map { run, places, sizes } => {
                let entries = places.map(|place| table[place as usize]);
                let (rows, len) = match entries.iter().all(|it| it.stride == size.1 as isize) {
                    true => (1, size.0 * size.1),
                    false => size,
                };
                for row in 0..rows {
                    let [x, y, result] = [0, 1, 2].map(|at| entries[at].row(row, sizes[at]));
                    // SAFETY: a map's places are streams, and its result's is not an operand's.
                    unsafe {
                        let operands = [bytes(x, 0..len, sizes[0]), bytes(y, 0..len, sizes[1])];
                        run(level, operands, bytes_mut(result, 0..len, sizes[2]))?;
                    }
                }
            }
        }
    }
    Ok(())
}
