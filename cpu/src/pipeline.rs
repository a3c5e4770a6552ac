//! Several loops that run together, a block of rows at a time.
//!
//! Loops whose leading rows do not mix can be cut into the same parts. A thread then takes a block
//! of parts through all of them while it is in the cache, and what passes between the loops needs
//! room for that block alone.
#![allow(unsafe_code)]

mod loops;
mod sequence;
mod step;

pub use loops::{Loop, Read, Work};
pub use sequence::Sequence;

use crate::Cpu;
use crate::elementwise::Hoisted;
use crate::memory::{LINE, expect, output_bytes, with_scratch, with_words};
use crate::operand::{Input, Part};
use opsmith_model::{DType, Result, Tensor, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::mem::swap;
use std::ops::Range;
use step::{Bases, Step};

/// The most parts that threads need to keep together, so that they share no cache line.
const MAX_UNIT: usize = 16;

/// A [`Sequence`], compiled. Its results are those of its loops, run one after another.
pub struct Pipeline {
    /// The dtype and the number of elements of each input, and then of each output. They have the
    /// bases from 1 on, and the temporaries follow. `None` stands for an input that no loop reads.
    tensors: Vec<Option<(DType, usize)>>,
    inputs: usize,
    temporaries: Vec<Temporary>,
    /// The room for one block of the temporaries.
    room: usize,
    hoisted: Hoisted,
    steps: Vec<Step>,
    parts: usize,
    block: usize,
    /// The work for one part, where copying an element is 1.
    cost: usize,
    /// The inputs whose memory the only output can take.
    reusable: Vec<usize>,
    /// What a thread runs the steps of a block on.
    alone: Cpu,
}

/// A tensor that only the loops see.
#[derive(Clone, Copy)]
struct Temporary {
    /// Where its block is in the room.
    start: usize,
    part_bytes: usize,
}

impl Pipeline {
    /// Compiles the loops. `inputs` name the tensors that a run is given, and `outputs` those that
    /// it fills. Any other tensor is dropped.
    pub fn new(sequence: &Sequence, inputs: &[usize], outputs: &[usize]) -> Result<Self> {
        let Sequence { loops, parts, .. } = sequence;
        let (mut types, mut last_use) = (FxHashMap::default(), FxHashMap::default());
        for (at, each) in loops.iter().enumerate() {
            for Read { tensor, dtype, view } in &each.inputs {
                let is_there = types.contains_key(tensor) || inputs.contains(tensor);
                let ty = (*dtype, view.source_len);
                ensure!(
                    is_there && *types.entry(*tensor).or_insert(ty) == ty,
                    "tensor {tensor} is not as it is read"
                );
            }
            for &(tensor, dtype, len) in &each.outputs {
                let is_new =
                    types.insert(tensor, (dtype, len)).is_none() && !inputs.contains(&tensor);
                ensure!(is_new, "tensor {tensor} is written twice");
            }
            last_use.extend(each.inputs().chain(each.outputs()).map(|tensor| (tensor, at)));
        }
        let (mut bases, mut tensors) = (FxHashMap::default(), Vec::new());
        for (base, &tensor) in (1..).zip(inputs.iter().chain(outputs)) {
            ensure!(bases.insert(tensor, base).is_none(), "tensor {tensor} is named twice");
            tensors.push(types.get(&tensor).copied());
        }

        let (first, block) = (1 + tensors.len(), sequence.block());
        let mut room = Room { block, ..Room::default() };
        let mut all_bases = Vec::new();
        for (at, each) in loops.iter().enumerate() {
            let mut place = |len: usize, size| first + room.take(len / parts * size);
            let outputs = each.outputs.iter().map(|&(tensor, dtype, len)| {
                *bases.entry(tensor).or_insert_with(|| place(len, dtype.size()))
            });
            let outputs: Vec<_> = outputs.collect();
            let totals = match &each.work {
                Work::Reduce(_, reduction, _) => reduction.totals(each.outputs[0].1),
                _ => None,
            };
            let totals = totals.map_or(0, |dtype| place(each.outputs[0].2, dtype.size()));
            let inputs = each.inputs.iter().map(|Read { tensor, view, .. }| {
                let is_split = sequence.written.contains(tensor);
                Input { base: bases[tensor], view: view.clone(), is_split }
            });
            all_bases.push(Bases { inputs: inputs.collect(), outputs, totals });
            let dead = each.inputs().chain(each.outputs()).filter(|tensor| last_use[tensor] == at);
            let dead: FxHashSet<_> = dead.map(|tensor| bases[&tensor]).chain([totals]).collect();
            room.free.extend(dead.into_iter().filter_map(|base| base.checked_sub(first)));
        }

        let mut hoisted = Hoisted::after(first + room.temporaries.len());
        let (mut steps, mut work) = (Vec::new(), 0);
        for (each, bases) in loops.iter().zip(all_bases) {
            let compiled = Step::all(each, bases, &mut hoisted)?;
            work += compiled[0].cost() * each.len();
            steps.extend(compiled);
        }
        // The last step must write nothing else, and no loop may read beyond its own part.
        let is_last = matches!((steps.last(), outputs), (Some(Step::Map(stage)), [_]) if stage.stores_last_to(first - 1));
        let is_reusable = |&input: &usize| {
            let is_alike = tensors[input] == tensors[inputs.len()];
            is_alike && loops.iter().all(|each| each.streams(inputs[input]))
        };
        Ok(Self {
            reusable: (0..inputs.len()).filter(|input| is_last && is_reusable(input)).collect(),
            tensors,
            inputs: inputs.len(),
            temporaries: room.temporaries,
            room: room.bytes,
            hoisted,
            steps,
            parts: *parts,
            block,
            cost: work.div_ceil(*parts.max(&1)),
            alone: Cpu::new(1),
        })
    }

    /// Writes every element of `outputs`. Only the dtypes and sizes of tensors must be as planned.
    ///
    /// Fails where a loop does: on an index out of range, or on faulty integer arithmetic.
    pub fn run(&self, cpu: &Cpu, inputs: &[&Tensor], outputs: &mut [Tensor]) -> Result<()> {
        // SAFETY: the bases are those of the checked tensors, which are borrowed throughout.
        self.bind(inputs, None, outputs, |bases| unsafe { self.run_once(cpu, bases) })
    }

    /// The positions of the inputs that [`Pipeline::run_in_place`] can write over.
    pub fn reusable(&self) -> &[usize] {
        &self.reusable
    }

    /// Like [`Pipeline::run`], but the only `output` starts as the input at position `reused`, which
    /// `others` leave out.
    pub fn run_in_place(
        &self,
        cpu: &Cpu,
        others: &[&Tensor],
        reused: usize,
        output: &mut Tensor,
    ) -> Result<()> {
        ensure!(
            self.reusable.contains(&reused),
            "the output cannot take the place of input {reused}"
        );
        self.bind(others, Some(reused), std::slice::from_mut(output), |bases| {
            bases[1 + reused] = bases[1 + self.inputs];
            // SAFETY: as in `run`, and each element of that input is dead when it is written.
            unsafe { self.run_once(cpu, bases) }
        })
    }

    /// Runs so many `times`, or at least once. After each run, each input that is `carried` takes the
    /// value of an output. A pair has the positions of the input and the output.
    pub fn repeat(
        &self,
        cpu: &Cpu,
        inputs: &[&Tensor],
        outputs: &mut [Tensor],
        carried: &[[usize; 2]],
        times: usize,
    ) -> Result<()> {
        let (read, written) = self.tensors.split_at(self.inputs);
        let are_alike = |&[input, output]: &[usize; 2]| {
            read.get(input).is_some_and(|ty| written.get(output) == Some(ty))
        };
        ensure!(carried.iter().all(are_alike), "an input cannot take the value of its output");
        if let ([Step::Map(stage)], &[[input, _]], 0) =
            (&self.steps[..], carried, self.hoisted.bytes())
            && self.reusable.contains(&input)
            && stage.is_one_tile()
        {
            // SAFETY: as in `run`, and then as in `run_in_place`.
            return self.bind(inputs, None, outputs, |bases| unsafe {
                stage.repeat(cpu.level(), bases, 1)?;
                bases[1 + input] = bases[1 + self.inputs];
                stage.repeat(cpu.level(), bases, times.saturating_sub(1))
            });
        }
        let sizes = written
            .iter()
            .flatten()
            .map(|(dtype, len)| (len * dtype.size()).next_multiple_of(LINE));
        self.bind(inputs, None, outputs, |bases| {
            with_scratch(sizes.clone().sum(), |room: &mut [u8]| {
                // Runs write to the room and to the outputs in turn, and the last to the outputs.
                let mut free = room.as_mut_ptr().expose_provenance();
                let place = |bytes| {
                    free += bytes;
                    free - bytes
                };
                let mut idle: SmallVec<[usize; 4]> = sizes.clone().map(place).collect();
                let own = 1 + self.inputs..1 + self.tensors.len();
                for run in 0..times.max(1) {
                    if run > 0 || times.max(1).is_multiple_of(2) {
                        bases[own.clone()].iter_mut().zip(&mut idle).for_each(|(a, b)| swap(a, b));
                    }
                    // SAFETY: as in `run`. What is carried is of the right type, and is not written.
                    unsafe { self.run_once(cpu, bases)? };
                    carried
                        .iter()
                        .for_each(|[input, output]| bases[1 + input] = bases[own.start + output]);
                }
                Ok(())
            })
        })
    }

    /// Checks the tensors, less an input that is `absent`, and calls `run` with their bases.
    #[inline]
    fn bind(
        &self,
        inputs: &[&Tensor],
        absent: Option<usize>,
        outputs: &mut [Tensor],
        run: impl FnOnce(&mut [usize]) -> Result<()>,
    ) -> Result<()> {
        let planned = (self.inputs, self.tensors.len() - self.inputs);
        let given = (inputs.len() + usize::from(absent.is_some()), outputs.len());
        ensure!(planned == given, "expected {planned:?} inputs and outputs, found {given:?}");
        with_words(self.hoisted.bases(), |bases| {
            let slots = self.tensors.iter().zip(&mut bases[1..]).enumerate();
            let mut slots = slots.filter(|slot| Some(slot.0) != absent).map(|slot| slot.1);
            for (input, (ty, base)) in inputs.iter().zip(&mut slots) {
                ty.map_or(Ok(()), |(dtype, len)| expect(input, dtype, len))?;
                *base = input.bytes().as_ptr().expose_provenance();
            }
            for (output, (&ty, base)) in outputs.iter_mut().zip(slots) {
                let Some((dtype, len)) = ty else { bail!("no loop writes an output") };
                // SAFETY: each `bool` that a loop writes is copied, or computed to be 0 or 1.
                *base =
                    unsafe { output_bytes(output, dtype, len)? }.as_mut_ptr().expose_provenance();
            }
            run(bases)
        })
    }

    /// # Safety
    /// The bases of the inputs and outputs must be set, and nothing else write to those.
    unsafe fn run_once(&self, cpu: &Cpu, bases: &mut [usize]) -> Result<()> {
        with_scratch(self.hoisted.bytes(), |room| {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.hoisted.run(cpu, room, bases)? };
            if self.block == self.parts {
                // SAFETY: as above.
                return unsafe { self.run_blocks(cpu, bases, 0..self.parts) };
            }
            let alone = self.alone.clone().with_level(cpu.level());
            cpu.try_for_each_range(self.parts, self.block.min(MAX_UNIT), self.cost, |parts| {
                with_words(bases.len(), |own| {
                    own.copy_from_slice(bases);
                    // SAFETY: as above, and no two threads have the same part.
                    unsafe { self.run_blocks(&alone, own, parts) }
                })
            })
        })
    }

    /// # Safety
    /// All bases but those of the temporaries must be set, and nothing else use these parts.
    #[inline]
    unsafe fn run_blocks(&self, cpu: &Cpu, bases: &mut [usize], parts: Range<usize>) -> Result<()> {
        with_scratch(self.room, |room: &mut [u8]| {
            let (room, mut start) = (room.as_mut_ptr().expose_provenance(), parts.start);
            while start < parts.end {
                for (base, it) in bases[1 + self.tensors.len()..].iter_mut().zip(&self.temporaries)
                {
                    *base = (room + it.start).wrapping_sub(start * it.part_bytes);
                }
                let part = match self.block == self.parts {
                    true => Part::WHOLE,
                    false => {
                        Part { start, end: parts.end.min(start + self.block), count: self.parts }
                    }
                };
                // SAFETY: each temporary now has room for the part, and is written before it is read.
                self.steps.iter().try_for_each(|step| unsafe { step.run(cpu, bases, part) })?;
                start += self.block;
            }
            Ok(())
        })
    }
}

/// Places the temporaries. A new one takes the place of a dead one that is as large.
#[derive(Default)]
struct Room {
    block: usize,
    temporaries: Vec<Temporary>,
    free: Vec<usize>,
    bytes: usize,
}

impl Room {
    fn take(&mut self, part_bytes: usize) -> usize {
        let fits = |&free: &usize| self.temporaries[free].part_bytes == part_bytes;
        if let Some(at) = self.free.iter().rposition(fits) {
            return self.free.remove(at);
        }
        self.temporaries.push(Temporary { start: self.bytes, part_bytes });
        // The odd line keeps temporaries out of each other's cache sets.
        self.bytes += (part_bytes * self.block).next_multiple_of(LINE) + LINE;
        self.temporaries.len() - 1
    }
}
