//! Runs a program over ranges of its output, one tile at a time.
#![allow(unsafe_code)]

use super::layout::{Access, Layout, MAX_PERIOD};
use super::lower::Lowered;
use super::machine::BLOCK_BYTES;
use super::program::{Place, Program, Step};
use crate::axes::offset;

use crate::memory::{LINE, with_scratch, with_words};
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
const GATHERED_BYTES: usize = TILE_BYTES + 2 * MAX_PERIOD * 8;

/// One loop over an output shape.
pub struct Stage {
    program: Program,
    layout: Layout,
    len: usize,
    /// The inputs that are read, and then the outputs.
    operands: Vec<Operand>,
    /// The most positions for one pass through the steps.
    tile: usize,
    buffer_bytes: usize,
}

struct Operand {
    /// Its position among the bases.
    base: usize,
    /// The bytes in an element.
    size: usize,
    len: usize,
}

impl Stage {
    /// Plans the loop. Input `i` is at base `i`, and the outputs' bases are from `first_output` on.
    pub fn new(
        mut formula: Lowered,
        inputs: &[&[usize]],
        shape: &[usize],
        first_output: usize,
    ) -> Result<Self> {
        let (len, live, mut operands) = (shape.iter().product(), formula.live(), Vec::new());
        for (node, _) in formula.nodes.iter_mut().zip(live).filter(|&(_, live)| live) {
            if let Term::Input(input) = &mut node.term {
                let base = std::mem::replace(input, operands.len());
                operands.push(Operand {
                    base,
                    size: node.dtype.size(),
                    len: inputs[base].iter().product(),
                });
            }
        }
        let layout =
            Layout::new(&Vec::from_iter(operands.iter().map(|input| inputs[input.base])), shape)?;
        let program =
            Program::new(&formula, &Vec::from_iter(layout.inputs.iter().map(Access::mode)));
        for (base, &reg) in (first_output..).zip(&formula.outputs) {
            operands.push(Operand { base, size: formula.nodes[reg].dtype.size(), len });
        }

        let gathered =
            layout.inputs.iter().filter(|input| matches!(input, Access::Gathered(_))).count();
        let tile = if gathered > 0 || program.steps.len() > 1 { TILE } else { usize::MAX };
        let place_bytes: usize = program.places.iter().map(|&place| room(place)).sum();
        let buffer_bytes = place_bytes + gathered * GATHERED_BYTES;
        Ok(Self { program, layout, len, operands, tile, buffer_bytes })
    }

    /// Computes the whole of each output.
    ///
    /// # Safety
    /// As for [`Cursor::run`], over all positions.
    pub unsafe fn run(&self, cpu: &Cpu, bases: &[usize]) -> Result<()> {
        cpu.try_for_each_range(self.len, TILE, self.program.cost, |range| {
            // SAFETY: the ranges do not overlap, and the caller vouches for the rest.
            self.with_cursor(bases, |cursor| unsafe { cursor.run(cpu.level(), None, range) })
        })
    }

    /// Prepares one thread to work on the operands at `bases`.
    #[inline]
    pub fn with_cursor(
        &self,
        bases: &[usize],
        work: impl FnOnce(&mut Cursor<'_>) -> Result<()>,
    ) -> Result<()> {
        let (operands, places) = (self.operands.len(), &self.program.places);
        with_scratch(self.buffer_bytes, |buffers: &mut [u8]| {
            with_words(operands + places.len() + 2 * self.layout.inputs.len(), |words| {
                let (addresses, held) = words.split_at_mut(operands + places.len());
                let mut free = buffers.as_mut_ptr().expose_provenance();
                for (address, place) in addresses[operands..].iter_mut().zip(places) {
                    *address = match place {
                        Place::Const(bits) => std::ptr::from_ref(bits).expose_provenance(),
                        _ => free,
                    };
                    free += room(*place);
                }
                work(&mut Cursor { stage: self, bases, addresses, gathered: free, held })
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
    /// The table that the program reads.
    addresses: &'a mut [usize],
    /// The address of the first buffer for a gathered input.
    gathered: usize,
    /// For each input, the start and the number of the elements in its buffer.
    held: &'a mut [usize],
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
        let Self { stage, bases, addresses, held, .. } = self;
        let Stage { program, layout, operands, tile, .. } = stage;
        let mut start = range.start;
        let (mut row, mut column) = match layout.outer[..] {
            [] => (0, start),
            _ => (start / layout.row_len, start % layout.row_len),
        };
        while start < range.end {
            let len = (range.end - start).min(layout.row_len - column).min(*tile);
            let mut buffer = self.gathered;
            for (index, (operand, address)) in operands.iter().zip(addresses.iter_mut()).enumerate()
            {
                let (base, size) = (bases[operand.base], operand.size);
                let Some(access) = layout.inputs.get(index) else {
                    *address = base + start * size;
                    continue;
                };
                let row_start = offset(&layout.outer, index, row) as usize;
                *address = match access {
                    Access::Contiguous => match first.filter(|_| operand.base == 0) {
                        Some(first) => first + (start - range.start) * size,
                        None => base + (row_start + column) * size,
                    },
                    Access::Uniform => base + row_start * size,
                    Access::Gathered(walk) => {
                        let (step, phase) = (column / layout.period, column % layout.period);
                        let source = row_start + step * walk.outer_stride() as usize;
                        let count = (phase + len).next_multiple_of(layout.period);
                        let held = &mut held[2 * index..][..2];
                        if held[0] != source || held[1] < count {
                            held.copy_from_slice(&[source, count]);
                            // SAFETY: the caller vouches for the input, and the buffer is ours.
                            let (from, to) = unsafe {
                                (bytes(base, operand.len * size), bytes_mut(buffer, count * size))
                            };
                            walk.gather_bytes(size, from, source, to);
                        }
                        buffer += GATHERED_BYTES;
                        buffer - GATHERED_BYTES + phase * size
                    }
                };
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
/// As for [`super::chain::Chain::run`], for the operands of every step.
#[inline]
unsafe fn run_steps(level: Level, steps: &[Step], addresses: &[usize], len: usize) -> Result<()> {
    for step in steps {
        match step {
            // SAFETY: the caller's promise is passed on.
            Step::Chain(chain) => unsafe { chain.run(level, addresses, len) },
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
