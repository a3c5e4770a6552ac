//! A program, planned for the shape of its output and the layout of its inputs.
#![allow(unsafe_code)]

mod cursor;

pub use cursor::Cursor;

use super::chain::{Code, Entry, STRIP_ROWS};
use super::layout::{Access, Layout, MAX_PERIOD};
use super::lower::Lowered;
use super::machine::BLOCK_BYTES;
use super::program::{Place, Program, Step};
use crate::memory::{LINE, with_scratch, with_words};
use crate::operand::{Input, Part};
use crate::{Cpu, Level};
use bytemuck::cast_slice_mut;
use cursor::run_steps;
use opsmith_model::Result;
use opsmith_model::body::Term;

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
        formula: Lowered,
        named: &[Input],
        shape: &[usize],
        outputs: impl IntoIterator<Item = usize>,
    ) -> Self {
        Self::plan(formula, named, shape, &mut outputs.into_iter(), None).expect("any rows will do")
    }

    /// Plans a loop over rows of `row_len` that ends in a `fold` of its first output, which has base 0.
    /// `None` if the inputs do not suit such rows.
    pub fn folding(
        mut formula: Lowered,
        named: &[Input],
        shape: &[usize],
        outputs: &[usize],
        (fold, row_len): (Code, usize),
    ) -> Option<Self> {
        formula.outputs.rotate_left(1);
        let outputs = &mut outputs[1..].iter().copied().chain([0]);
        Self::plan(formula, named, shape, outputs, Some((fold, row_len)))
    }

    fn plan(
        mut formula: Lowered,
        named: &[Input],
        shape: &[usize],
        outputs: &mut dyn Iterator<Item = usize>,
        fold: Option<(Code, usize)>,
    ) -> Option<Self> {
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
        let layout = match fold {
            Some((_, row_len)) => Layout::with_rows(&inputs, shape, row_len)?,
            None => Layout::new(&inputs, shape),
        };
        let modes: Vec<_> = layout.inputs.iter().map(Access::mode).collect();
        let program = Program::new(formula, &modes, fold.map(|fold| fold.0));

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
        Some(Self { program, layout, len, inputs, operands, tile, gathered, buffer_bytes })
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

    /// Whether all positions pass through the steps together, and each input is read where it lies.
    pub fn is_one_tile(&self) -> bool {
        self.gathered == 0 && self.layout.outer.is_empty() && (1..=self.tile[1]).contains(&self.len)
    }

    /// Computes each output so many `times` over, which serves if an input is an output too.
    ///
    /// # Safety
    /// As for [`Stage::run`]. It must [be one tile](Stage::is_one_tile).
    pub unsafe fn repeat(&self, level: Level, bases: &[usize], times: usize) -> Result<()> {
        // SAFETY: the caller's promise is passed on, and the first run leaves that tile in the table.
        self.with_cursor(bases, |cursor| unsafe {
            (0..times).try_for_each(|time| match time {
                0 => cursor.run(level, None, 0..self.len),
                _ => run_steps(level, &self.program.steps, cursor.table, (1, self.len)),
            })
        })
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
                .with_cursor_in(bases, &part, |it| unsafe { it.run(cpu.level(), None, all) });
        }
        cpu.try_for_each_range(all.len(), TILE, self.program.cost, |range| {
            let range = all.start + range.start..all.start + range.end;
            // SAFETY: the ranges do not overlap, and the caller vouches for the rest.
            self.with_cursor_in(bases, &part, |it| unsafe { it.run(cpu.level(), None, range) })
        })
    }

    /// Prepares one thread to work on the operands at `bases`.
    #[inline]
    pub fn with_cursor(
        &self,
        bases: &[usize],
        work: impl FnOnce(&mut Cursor<'_>) -> Result<()>,
    ) -> Result<()> {
        self.with_cursor_in(bases, &Part::WHOLE, work)
    }

    /// Like [`Stage::with_cursor`], for work within one part.
    #[inline]
    pub fn with_cursor_in(
        &self,
        bases: &[usize],
        part: &Part,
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
