//! Runs a program over ranges of its output, one tile at a time.
#![allow(unsafe_code)]

use super::chain::BLOCK_BYTES;
use super::layout::{Access, Layout, MIN_ROW};
use super::lower::Lowered;
use super::program::{Place, Program, Step};
use crate::axes::offset;
use crate::cpu::FirstError;
use crate::memory::{LINE, Scratch};
use crate::{Cpu, Level};
use opsmith_model::Result;
use opsmith_model::body::Term;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The positions that pass through all steps together, so that their values stay in the L1 cache.
const TILE: usize = 1024;

/// The room for a tile of any dtype. The odd lines keep tiles out of each other's cache sets.
const TILE_BYTES: usize = TILE * 8 + 5 * LINE;

/// The room for a gathered tile, which is rounded out to whole periods.
const GATHERED_BYTES: usize = TILE_BYTES + 2 * MIN_ROW * 8;

/// One loop over an output shape. Its operands are its inputs and then its outputs.
pub struct Stage {
    program: Program,
    layout: Layout,
    len: usize,
    /// The bytes in an element of each operand; 0 for an input that is not read.
    sizes: Vec<usize>,
    /// The number of elements in each input.
    input_lens: Vec<usize>,
    /// The most positions for one pass through the steps.
    tile: usize,
    buffer_bytes: usize,
}

impl Stage {
    pub fn new(formula: &Lowered, inputs: &[&[usize]], shape: &[usize]) -> Result<Self> {
        let mut sizes = vec![0; inputs.len()];
        for node in &formula.nodes {
            if let Term::Input(input) = node.term {
                sizes[input] = node.dtype.size();
            }
        }
        // An input that is not read must not break up the rows.
        let read =
            inputs.iter().zip(&sizes).map(|(&input, &size)| if size > 0 { input } else { &[] });
        let layout = Layout::new(&read.collect::<Vec<_>>(), shape)?;
        let program =
            Program::new(formula, &layout.inputs.iter().map(Access::mode).collect::<Vec<_>>());
        sizes.extend(formula.outputs.iter().map(|&reg| formula.nodes[reg].dtype.size()));

        let gathered =
            layout.inputs.iter().filter(|input| matches!(input, Access::Gathered(_))).count();
        let tiled = gathered > 0 || program.steps.len() > 1;
        let place_bytes: usize = program.places.iter().map(|&place| room(place)).sum();
        Ok(Self {
            len: shape.iter().product(),
            input_lens: inputs.iter().map(|input| input.iter().product()).collect(),
            tile: if tiled { TILE } else { usize::MAX },
            buffer_bytes: place_bytes + gathered * GATHERED_BYTES,
            program,
            layout,
            sizes,
        })
    }

    /// Computes the whole of each output.
    ///
    /// # Safety
    /// As for [`Cursor::run`], over all positions.
    pub unsafe fn run(&self, cpu: &Cpu, bases: &[usize]) -> Result<()> {
        let error = FirstError::default();
        cpu.for_each_range(self.len, TILE, self.program.cost, |range| {
            // SAFETY: the ranges do not overlap, and the caller vouches for the rest.
            let run = |mut cursor: Cursor<'_>| unsafe { cursor.run(cpu.level(), None, range) };
            error.note(self.cursor(bases).and_then(run));
        });
        error.into_result()
    }

    /// Prepares one thread to work on the operands at `bases`.
    #[inline]
    pub fn cursor<'a>(&'a self, bases: &'a [usize]) -> Result<Cursor<'a>> {
        let words = self.sizes.len() + self.program.places.len() + 2 * self.input_lens.len();
        let scratch = Scratch::new(self.buffer_bytes + words * size_of::<usize>())?;
        Ok(Cursor { stage: self, bases, scratch, fresh: true })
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
    /// The buffers, then the table of addresses, then what each input's buffer holds.
    scratch: Scratch,
    fresh: bool,
}

impl Cursor<'_> {
    /// Computes the positions in `range`. If `first` is given, it is the address of just these
    /// positions of input 0, which must have the output's shape.
    ///
    /// # Safety
    /// The bases must be the exposed addresses of operands of the planned dtypes and shapes. No other
    /// thread may write the inputs, nor use this range of the outputs.
    #[inline]
    pub unsafe fn run(
        &mut self,
        level: Level,
        first: Option<usize>,
        range: Range<usize>,
    ) -> Result<()> {
        let Stage { program, layout, sizes, input_lens, tile, buffer_bytes, .. } = self.stage;
        let (buffers, words) =
            self.scratch.as_mut_slice::<usize>().split_at_mut(buffer_bytes / size_of::<usize>());
        let (addresses, held) = words.split_at_mut(sizes.len() + program.places.len());
        let mut free = buffers.as_mut_ptr().expose_provenance();
        for (address, place) in addresses[sizes.len()..].iter_mut().zip(&program.places) {
            *address = match place {
                Place::Const(bits) => std::ptr::from_ref(bits).expose_provenance(),
                _ => free,
            };
            free += room(*place);
        }
        if std::mem::take(&mut self.fresh) {
            held.iter_mut().step_by(2).for_each(|source| *source = usize::MAX);
        }

        let mut start = range.start;
        let (mut row, mut column) = match layout.outer[..] {
            [] => (0, start),
            _ => (start / layout.row_len, start % layout.row_len),
        };
        while start < range.end {
            let len = (range.end - start).min(layout.row_len - column).min(*tile);
            let mut buffer = free;
            for (input, access) in layout.inputs.iter().enumerate() {
                let (base, size) = (self.bases[input], sizes[input]);
                let row_start = offset(&layout.outer, input, row) as usize;
                addresses[input] = match access {
                    Access::Contiguous => base.wrapping_add((row_start + column) * size),
                    Access::Uniform => base + row_start * size,
                    Access::Gathered(walk) => {
                        let (step, phase) = (column / layout.period, column % layout.period);
                        let source = row_start + step * walk.outer_stride() as usize;
                        let count = (phase + len).next_multiple_of(layout.period);
                        let held = &mut held[2 * input..][..2];
                        if held[0] != source || held[1] < count {
                            held.copy_from_slice(&[source, count]);
                            // SAFETY: the caller vouches for the input, and the buffer is ours.
                            let (from, to) = unsafe {
                                (
                                    bytes(base, input_lens[input] * size),
                                    bytes_mut(buffer, count * size),
                                )
                            };
                            walk.gather_bytes(size, from, source, to);
                        }
                        buffer += GATHERED_BYTES;
                        buffer - GATHERED_BYTES + phase * size
                    }
                };
            }
            for output in layout.inputs.len()..sizes.len() {
                addresses[output] = self.bases[output] + start * sizes[output];
            }
            if let Some(first) = first {
                addresses[0] = first + (start - range.start) * sizes[0];
            }
            // SAFETY: the table now has `len` positions of each operand, and room for each place.
            unsafe { run_steps(level, &program.steps, addresses, len)? };
            (start, column) = (start + len, column + len);
            if column == layout.row_len {
                (row, column) = (row + 1, 0);
            }
        }
        Ok(())
    }
}

/// # Safety
/// As for [`super::chain::run`], for the operands of every step.
#[inline]
unsafe fn run_steps(level: Level, steps: &[Step], addresses: &[usize], len: usize) -> Result<()> {
    for step in steps {
        match step {
            // SAFETY: the caller's promise is passed on.
            Step::Chain { run, ops, .. } => unsafe { run(level, ops, addresses, len) },
            Step::Map { run, places, sizes } => {
                let [x, y, result] = places.map(|place| addresses[place as usize]);
                let [x_len, y_len, result_len] = sizes.map(|size| size * len);
                // SAFETY: a map's places are streams, and its result's is not an operand's.
                unsafe {
                    run(level, [bytes(x, x_len), bytes(y, y_len)], bytes_mut(result, result_len))?
                };
            }
        }
    }
    Ok(())
}

/// # Safety
/// As for [`from_raw_parts`], with an exposed address.
unsafe fn bytes<'a>(address: usize, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise is passed on.
    unsafe { from_raw_parts(with_exposed_provenance_mut(address), len) }
}

/// # Safety
/// As for [`from_raw_parts_mut`], with an exposed address.
unsafe fn bytes_mut<'a>(address: usize, len: usize) -> &'a mut [u8] {
    // SAFETY: the caller's promise is passed on.
    unsafe { from_raw_parts_mut(with_exposed_provenance_mut(address), len) }
}
