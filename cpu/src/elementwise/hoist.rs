//! Moves work on broadcast operands out of the main loop, so that it is done once for each value.

use super::Stage;
use super::lower::{Lowered, operands};
use crate::memory::LINE;
use crate::operand::{Input, Part};
use crate::{Cpu, View};
use opsmith_model::Result;
use opsmith_model::body::Term;

/// Below this many positions, another loop costs more than it saves.
const MIN_LEN: usize = 1024;

/// Loops that run ahead of the main ones. Their results have the last bases.
pub struct Hoisted {
    first_base: usize,
    stages: Vec<Stage>,
    /// The bytes in each result, in whole cache lines.
    temporaries: Vec<usize>,
}

impl Hoisted {
    /// No loops yet, after `bases` other tensors.
    pub fn after(bases: usize) -> Self {
        Self { first_base: bases, stages: Vec::new(), temporaries: Vec::new() }
    }

    /// The number of bases, with those of the other tensors.
    #[inline]
    pub fn bases(&self) -> usize {
        self.first_base + self.temporaries.len()
    }

    /// The room that the results need.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.temporaries.iter().sum()
    }

    /// Takes out of `formula` what does not vary along every dimension of `shape`. The formula then
    /// reads those results as further `inputs`.
    pub fn take_from(
        &mut self,
        formula: &mut Lowered,
        inputs: &mut Vec<Input>,
        shape: &[usize],
    ) -> Result<()> {
        if shape.iter().product::<usize>() < MIN_LEN {
            return Ok(());
        }
        // A set of dimensions has a bit for each that is longer than 1. No tensor has 64 such.
        let long: Vec<_> = (0..shape.len()).filter(|&dim| shape[dim] > 1).collect();
        let all = (1u64 << long.len()) - 1;
        let set_of = |view: &View| -> u64 {
            (0..).zip(&long).map(|(bit, &dim)| u64::from(view.axes[dim].1 != 0) << bit).sum()
        };
        let mut sets: Vec<u64> = Vec::new();
        for node in &formula.nodes {
            sets.push(match node.term {
                // It does not exist until the main loops run.
                Term::Input(input) if inputs[input].is_split => all,
                Term::Input(input) => set_of(&inputs[input].view),
                term => operands(&term).iter().fold(0, |set, &x| set | sets[x]),
            });
        }

        let live = formula.live();
        let inside = (0..sets.len()).filter(|&reg| live[reg] && sets[reg] == all);
        let read = inside.flat_map(|reg| operands(&formula.nodes[reg].term));
        let mut roots: Vec<_> = read.chain(formula.outputs.iter().copied()).collect();
        roots.retain(|&reg| sets[reg] != all && !operands(&formula.nodes[reg].term).is_empty());
        roots.sort_unstable_by_key(|&reg| (sets[reg], reg));
        roots.dedup();

        let first_input = inputs.len();
        for outputs in roots.chunk_by(|&a, &b| sets[a] == sets[b]) {
            let mut smaller = shape.to_vec();
            for (bit, &dim) in long.iter().enumerate() {
                if sets[outputs[0]] >> bit & 1 == 0 {
                    smaller[dim] = 1;
                }
            }
            let part = Lowered { nodes: formula.nodes.clone(), outputs: outputs.to_vec() };
            self.stages.push(Stage::new(part, inputs, &smaller, self.bases()..));
            for &reg in outputs {
                let view = View::of(&smaller).broadcast(shape)?;
                let bytes = view.source_len * formula.nodes[reg].dtype.size();
                inputs.push(Input { base: self.bases(), view, is_split: false });
                self.temporaries.push(bytes.next_multiple_of(LINE));
            }
        }
        for (input, &reg) in (first_input..).zip(&roots) {
            formula.nodes[reg].term = Term::Input(input);
        }
        Ok(())
    }

    /// Computes the results into `room`, and sets their bases.
    ///
    /// # Safety
    /// The bases of the inputs that are not split must be set, as for [`Stage::run`].
    #[inline]
    pub unsafe fn run(&self, cpu: &Cpu, room: &mut [u8], bases: &mut [usize]) -> Result<()> {
        assert!(room.len() >= self.bytes());
        let mut free = room.as_mut_ptr().expose_provenance();
        for (bytes, base) in self.temporaries.iter().zip(&mut bases[self.first_base..]) {
            (*base, free) = (free, free + bytes);
        }
        // SAFETY: the stages read those inputs, and write to the room.
        self.stages.iter().try_for_each(|stage| unsafe { stage.run(cpu, bases, Part::WHOLE) })
    }
}
