//! Runs a program over ranges of its output, one tile at a time.
#![allow(unsafe_code)]

use super::chain::{Entry, STRIP_ROWS};
use super::layout::{Access, Layout, MAX_PERIOD};
use super::lower::Lowered;
use super::machine::BLOCK_BYTES;
use super::program::{Place, Program, Step};
use crate::axes::offset;
use crate::copy::Walk;
use crate::memory::{LINE, with_scratch, with_words};
use crate::operand::{Input, Part, address, bytes, bytes_mut};
use crate::{Cpu, Level};
use bytemuck::cast_slice_mut;
use opsmith_model::Result;
use opsmith_model::body::Term;
use std::ops::Range;

/// The positions that pass through all steps together, so that their values stay in the L1 cache.
const TILE: usize = 1024;

/// The room for a tile of any dtype. The odd lines keep tiles out of each other's cache sets.
const TILE_BYTES: usize = TILE * 8 + 5 * LINE;

/// The room for a gathered tile, which is rounded out to whole periods.
const GATHERED_BYTES: usize = TILE_BYTES + 2 * MAX_PERIOD * 8;

/// One loop over an output shape.
pub struct Stage {
    program: Program,
    layout: Layout,
    len: usize,
    /// The inputs that are read.
    inputs: Vec<Input>,
    /// Those inputs, and then the outputs.
    operands: Vec<Operand>,
    /// The most rows, and the most positions of a row, for one pass through the steps.
    tile: [usize; 2],
    gathered: usize,
    buffer_bytes: usize,
}

struct Operand {
    /// Its position among the bases.
    base: usize,
    /// The bytes in an element.
    size: usize,
}

impl Stage {
    /// Plans the loop. `outputs` are the positions of the outputs among the bases.
    pub fn new(
        mut formula: Lowered,
        named: &[Input],
        shape: &[usize],
        outputs: impl IntoIterator<Item = usize>,
    ) -> Self {
        let (live, mut inputs, mut operands) = (formula.live(), Vec::new(), Vec::new());
        for (node, _) in formula.nodes.iter_mut().zip(live).filter(|&(_, live)| live) {
            if let Term::Input(input) = &mut node.term {
                let input = &named[std::mem::replace(input, inputs.len())];
                operands.push(Operand { base: input.base, size: node.dtype.size() });
                inputs.push(input.clone());
            }
        }
        for (&reg, base) in formula.outputs.iter().zip(outputs) {
            operands.push(Operand { base, size: formula.nodes[reg].dtype.size() });
        }
        let layout = Layout::new(&inputs, shape);
        let program =
            Program::new(formula, &Vec::from_iter(layout.inputs.iter().map(Access::mode)));

        let len: usize = shape.iter().product();
        let is_gathered = |&input: &usize| matches!(layout.inputs[input], Access::Gathered(_));
        let gathered: Vec<_> = (0..inputs.len()).filter(is_gathered).collect();
        let rows = match TILE / layout.row_len.max(1) {
            _ if gathered.iter().any(|&input| layout.row_stride(input) != 0) => 1,
            _ if program.steps.len() == 1 => usize::MAX,
            rows @ STRIP_ROWS.. => rows - rows % STRIP_ROWS,
            rows => rows.max(1),
        };
        let columns =
            if gathered.is_empty() && program.steps.len() == 1 { usize::MAX } else { TILE };
        let place_bytes: usize = program.places.iter().map(|&place| room(place)).sum();
        let (tile, gathered) = ([rows, columns], gathered.len());
        let buffer_bytes = place_bytes + gathered * GATHERED_BYTES;
        Self { program, layout, len, inputs, operands, tile, gathered, buffer_bytes }
    }

    /// The work for one position, where copying an element is 1.
    pub fn cost(&self) -> usize {
        self.program.cost
    }

    /// Whether its only output is at `base`, and is stored once all else is read of those positions.
    pub fn stores_last_to(&self, base: usize) -> bool {
        matches!(&self.operands[self.inputs.len()..], [output] if output.base == base)
            && matches!(self.program.steps.last(), Some(Step::Chain(_)))
    }

    /// Computes a part of each output.
    ///
    /// # Safety
    /// As for [`Cursor::run`], over the part's positions.
    #[inline]
    pub unsafe fn run(&self, cpu: &Cpu, bases: &[usize], part: Part) -> Result<()> {
        let all = part.of(self.len);
        if (1..=TILE).contains(&all.len()) {
            // SAFETY: the caller's promise is passed on.
            return self
                .with_cursor_in(bases, part, |it| unsafe { it.run(cpu.level(), None, all) });
        }
        cpu.try_for_each_range(all.len(), TILE, self.program.cost, |range| {
            let range = all.start + range.start..all.start + range.end;
            // SAFETY: the ranges do not overlap, and the caller vouches for the rest.
            self.with_cursor_in(bases, part, |it| unsafe { it.run(cpu.level(), None, range) })
        })
    }

    /// Prepares one thread to work on the operands at `bases`.
    #[inline]
    pub fn with_cursor(
        &self,
        bases: &[usize],
        work: impl FnOnce(&mut Cursor<'_>) -> Result<()>,
    ) -> Result<()> {
        self.with_cursor_in(bases, Part::WHOLE, work)
    }

    /// Like [`Stage::with_cursor`], for work within one part.
    #[inline]
    pub fn with_cursor_in(
        &self,
        bases: &[usize],
        part: Part,
        work: impl FnOnce(&mut Cursor<'_>) -> Result<()>,
    ) -> Result<()> {
        let (operands, places) = (self.operands.len(), &self.program.places);
        let table_words = 2 * (operands + places.len());
        with_scratch(self.buffer_bytes, |buffers: &mut [u8]| {
            with_words(table_words + 3 * self.gathered, |words| {
                let (table, held) = words.split_at_mut(table_words);
                let table: &mut [Entry] = cast_slice_mut(table);
                let mut free = buffers.as_mut_ptr().expose_provenance();
                for (entry, place) in table[operands..].iter_mut().zip(places) {
                    *entry = match place {
                        Place::Const(bits) => {
                            Entry::at(std::ptr::from_ref(bits).expose_provenance())
                        }
                        Place::Block => Entry::at(free),
                        Place::Tile => {
                            Entry { address: free, stride: self.layout.row_len as isize }
                        }
                    };
                    free += room(*place);
                }
                let held = held.as_chunks_mut().0;
                work(&mut Cursor { stage: self, bases, part, table, buffers: free, held })
            })
        })
    }
}

fn room(place: Place) -> usize {
    match place {
        Place::Const(_) => 0,
        Place::Block => BLOCK_BYTES,
        Place::Tile => TILE_BYTES,
    }
}

/// One thread's working memory for a [`Stage`].
pub struct Cursor<'a> {
    stage: &'a Stage,
    bases: &'a [usize],
    part: Part,
    /// What the program reads.
    table: &'a mut [Entry],
    /// The address of the first buffer for a gathered input.
    buffers: usize,
    /// For each of those buffers: where its row starts, and the elements that it skips and has.
    held: &'a mut [[usize; 3]],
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
        let Stage { program, layout, inputs, operands, tile, .. } = self.stage;
        let (mut start, row_len) = (range.start, layout.row_len);
        let (mut row, mut column) = match layout.outer[..] {
            [] => (0, start),
            _ => (start / row_len, start % row_len),
        };
        while start < range.end {
            let len = (range.end - start).min(row_len - column).min(tile[1]);
            let rows = match layout.outer.last() {
                Some(axis) if len == row_len && tile[0] > 1 => {
                    tile[0].min((range.end - start) / len).min(axis.len - row % axis.len)
                }
                _ => 1,
            };
            let mut buffer = 0;
            for (index, &Operand { base, size }) in operands.iter().enumerate() {
                let window = first.filter(|_| base == 0);
                let (base, stride) = (self.bases[base], row_len as isize);
                self.table[index] = match (window, layout.inputs.get(index)) {
                    (Some(first), _) => {
                        Entry { address: address(first, start - range.start, size), stride }
                    }
                    (None, None) => Entry { address: address(base, start, size), stride },
                    (None, Some(access)) => {
                        let source = inputs[index].view.offset + offset(&layout.outer, index, row);
                        let (source, stride) = (source as usize, layout.row_stride(index));
                        let address = match access {
                            Access::Contiguous => address(base, source + column, size),
                            Access::Uniform => address(base, source, size),
                            Access::Gathered(walk) => {
                                buffer += 1;
                                let columns = column..column + len;
                                // SAFETY: the caller vouches for the input.
                                unsafe { self.gather(index, buffer - 1, walk, source, columns) }
                            }
                        };
                        Entry { address, stride }
                    }
                };
            }
            // SAFETY: the table now has these positions of each operand, and room for each place.
            unsafe { run_steps(level, &program.steps, self.table, [rows, len])? };
            (start, column) = (start + rows * len, column + len);
            if column == row_len {
                (row, column) = (row + rows, 0);
            }
        }
        Ok(())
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
            let present = self.stage.inputs[input].present(self.part);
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
/// As for [`super::chain::Chain::run`], for the operands of every step.
#[inline]
unsafe fn run_steps(level: Level, steps: &[Step], table: &[Entry], size: [usize; 2]) -> Result<()> {
    for step in steps {
        match step {
            // SAFETY: the caller's promise is passed on.
            Step::Chain(chain) => unsafe { chain.run(level, table, size) },
            Step::Map { run, places, sizes } => {
                let entries = places.map(|place| table[place as usize]);
                let [rows, len] = match entries.iter().all(|it| it.stride == size[1] as isize) {
                    true => [1, size[0] * size[1]],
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
