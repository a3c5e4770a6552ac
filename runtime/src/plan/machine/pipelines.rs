//! The quicker ways to run a pipeline: over a dead operand, and for many rounds of a loop at once.

use super::{Machine, read};
use crate::plan::scalars::{Running, Scalars};
use crate::plan::stage::{Stage, Work};
use crate::plan::{Source, Step};
use crate::task::{Outputs, Task, fill};
use opsmith_model::{Fact, Result, Tensor};
use smallvec::SmallVec;
use std::time::Instant;

/// With more elements than this, a round takes far longer than starting it does.
const MAX_COUNTED_LEN: usize = 1 << 14;

/// A round that is one small pipeline, beside counters which alone decide when the loop ends.
pub(in crate::plan) struct Counted {
    /// The positions among the step's inputs and outputs of each value that it passes to itself.
    carried: Vec<[usize; 2]>,
}

impl Counted {
    /// `facts` are those of the stage's registers.
    pub fn find(stage: &Stage, facts: &[Fact]) -> Option<Self> {
        stage.scalars.as_ref().filter(|it| Scalars::stands_apart(it) && stage.rest.is_none())?;
        let [Work { step: Step { task: Some(Task::Pipeline(..)), inputs, outputs, .. }, .. }] =
            &stage.steps[..]
        else {
            return None;
        };
        let is_small = |register: usize| {
            facts[register]
                .ty
                .shape()
                .element_count()
                .is_some_and(|len| len as usize <= MAX_COUNTED_LEN)
        };
        let read = inputs.iter().filter_map(Source::register);
        read.chain(outputs.iter().copied()).all(is_small).then_some(())?;
        let mut carried = Vec::new();
        for (&register, (next, _)) in stage.replaced.iter().zip(&stage.outputs) {
            let next = next.register().filter(|&next| facts[next].ty == facts[register].ty)?;
            let output = outputs.iter().position(|&output| output == next)?;
            let input = inputs.iter().position(|input| input.register() == Some(register));
            carried.extend(input.map(|input| [input, output]));
        }
        Some(Self { carried })
    }
}

impl Machine<'_, '_> {
    /// Runs a step over the operand that it may overwrite, if there is one and nothing shares it.
    #[inline]
    pub(super) fn in_place(&mut self, step: &Step, base: usize) -> Option<Result<Outputs>> {
        let (Some(reused), Some(Task::Pipeline(loops, types))) = (step.reused, &step.task) else {
            return None;
        };
        let registers = &mut self.workspace.stack[base..];
        let dead = registers[step.inputs[reused].register()?].take_if(|it| it.is_unique())?;
        let others = step.inputs.iter().enumerate().filter(|&(at, _)| at != reused);
        let others: SmallVec<[_; 8]> = others.map(|(_, input)| read(input, registers)).collect();
        Some(dead.reshaped(&types[0].1).and_then(|mut output: Tensor| {
            loops.run_in_place(self.planner.runtime.cpu(), &others, reused, &mut output)?;
            Ok([output].into())
        }))
    }

    /// Counts some rounds of the loop `step`, and then runs them. Says whether more follow.
    #[inline(never)]
    pub(super) fn counted_rounds(
        &mut self,
        step: &Step,
        (stage, Counted { carried }): (&Stage, &Counted),
        scalars: &mut Running<'_>,
        base: usize,
    ) -> Result<bool> {
        let (round, start) = (&stage.steps[0].step, self.profile.is_some().then(Instant::now));
        let Some(Task::Pipeline(loops, types)) = &round.task else {
            unreachable!("the round is a pipeline")
        };
        let counted =
            self.limits.check_deadline().and_then(|()| scalars.count(&self.planner.graph));
        let (times, goes_on) = counted.map_err(|error| self.within(step, error))?;

        let (cpu, workspace) = (self.planner.runtime.cpu(), &mut *self.workspace);
        let inputs: SmallVec<[_; 8]> =
            round.inputs.iter().map(|it| read(it, &workspace.stack[base..])).collect();
        let types = types.iter().map(|(dtype, shape)| (*dtype, &shape[..]));
        let outputs = fill(&mut workspace.buffers, types, |it| {
            loops.repeat(cpu, &inputs, it, carried, times)
        });
        drop(inputs);
        let outputs = outputs.map_err(|error| self.within(round, error))?;
        for (register, output) in round.outputs.iter().zip(outputs) {
            self.workspace.stack[base + register] = Some(output);
        }
        self.free(round, base);
        self.record(&round.label, start);
        Ok(goes_on)
    }
}
