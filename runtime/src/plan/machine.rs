//! Running stages.
//!
//! The registers of all stages that are under way lie on one stack. A routine finds its inputs on
//! top of it, and leaves its results in their place.

mod ahead;
mod pipelines;

pub(super) use pipelines::Counted;

use super::routine::{Control, Opaque, Rebound, Routine};
use super::scalars::Running;
use super::stage::{Stage, Stages, Work};
use super::{Planner, Source, Step};
use crate::Profile;
use crate::actions::{Action, Limits, Scope};
use crate::buffers::Buffers;
use crate::routines::is_true;
use crate::session::lock;
use crate::task::{ForStep, Outputs, Task};
use opsmith_model::{Error, Fact, Result, Tensor};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};
use std::time::Instant;

/// How many calls, branches and loops may be under way at once. A call that is inlined is free.
const MAX_DEPTH: usize = 128;
/// How many stages a workspace has at hand, with no lock or search.
const RECENT: usize = 61;

/// The memory of one run, which the next can reuse.
#[derive(Default)]
pub(crate) struct Workspace {
    stack: Vec<Option<Tensor>>,
    buffers: Buffers,
    /// The operands of the action that runs.
    operands: Vec<Tensor>,
    recent: Vec<Option<Arc<Stage>>>,
    batches: Vec<ahead::Batch>,
}

pub(super) struct Machine<'a, 'p> {
    pub planner: &'a Planner,
    pub stages: &'a Stages,
    pub workspace: &'a mut Workspace,
    pub limits: Limits,
    pub profile: Option<&'p mut Profile>,
}

pub(super) fn read<'a>(source: &'a Source, registers: &'a [Option<Tensor>]) -> &'a Tensor {
    match source {
        Source::Constant(tensor) => tensor,
        Source::Register(register) => {
            registers[*register].as_ref().expect("an earlier step wrote it")
        }
    }
}

/// A tensor that is still shared is a feed, a constant, or has a view that gives it back.
#[inline]
pub(super) fn release(buffers: &mut Buffers, tensor: Option<Tensor>) {
    if let Some(tensor) = tensor.filter(Tensor::is_unique) {
        buffers.give(tensor);
    }
}

impl Machine<'_, '_> {
    pub fn run(
        mut self,
        first: &Stage,
        feeds: impl IntoIterator<Item = Tensor>,
    ) -> Result<Outputs> {
        self.workspace.stack.extend(feeds.into_iter().map(Some));
        let ran = self.stage(first, 0).and_then(|()| self.finish(first.rest.as_ref(), 0));
        let Workspace { stack, buffers, recent, batches, .. } = self.workspace;
        batches.drain(..).for_each(|batch| release(buffers, Some(batch.results)));
        let results = stack.drain(..).flatten().collect::<Outputs>();
        if ran.is_ok() {
            // The next run takes these again, if the caller has dropped them by then.
            results.iter().filter(|it| it.is_unique()).for_each(|it| buffers.give(it.clone()));
        }
        buffers.tick();
        recent.clear();
        ran.map(|()| results)
    }

    /// Runs a stage on the inputs from `base` on, and leaves its outputs there.
    fn stage(&mut self, stage: &Stage, base: usize) -> Result<()> {
        self.workspace.stack.resize(base + stage.registers, None);
        self.steps(&stage.steps, base)?;
        self.push_outputs(stage, base);
        self.discard(base..base + stage.registers);
        Ok(())
    }

    fn discard(&mut self, registers: std::ops::Range<usize>) {
        let Workspace { stack, buffers, .. } = self.workspace;
        stack.drain(registers).for_each(|tensor| release(buffers, tensor));
    }

    #[inline]
    fn push_outputs(&mut self, stage: &Stage, base: usize) {
        let stack = &mut self.workspace.stack;
        for output in &stage.outputs {
            let tensor = match output {
                (Source::Register(register), true) => stack[base + register].take(),
                (source, _) => Some(read(source, &stack[base..]).clone()),
            };
            stack.push(tensor);
        }
    }

    /// Runs a routine, if there is one, through all its stages.
    #[inline]
    fn finish(&mut self, routine: Option<&Arc<Routine>>, base: usize) -> Result<()> {
        let Some(routine) = routine else { return Ok(()) };
        let mut stage = self.borrow(routine, base)?;
        loop {
            self.stage(&stage, base)?;
            let next = stage.rest.as_ref().map(|rest| self.borrow(rest, base)).transpose()?;
            self.put_back(stage);
            match next {
                Some(next) => stage = next,
                None => return Ok(()),
            }
        }
    }

    /// The first stage of a routine, for the inputs from `base` on.
    #[inline]
    fn borrow(&mut self, routine: &Arc<Routine>, base: usize) -> Result<Arc<Stage>> {
        let Workspace { stack, recent, buffers, .. } = self.workspace;
        match recent.get_mut(routine.key as usize % RECENT).and_then(Option::take) {
            Some(stage) if stage.is_for(routine, &stack[base..]) => Ok(stage),
            stale => {
                // The shapes have changed, so the old sizes may never come again.
                if stale.is_some_and(|it| it.routine.key == routine.key) {
                    buffers.tick();
                }
                self.stages.get(self.planner, routine, &stack[base..])
            }
        }
    }

    #[inline]
    fn put_back(&mut self, stage: Arc<Stage>) {
        let at = stage.routine.key as usize % RECENT;
        self.workspace.recent.resize(RECENT, None);
        self.workspace.recent[at] = Some(stage);
    }

    fn steps(&mut self, steps: &[Work], base: usize) -> Result<()> {
        for Work { step, opaque } in steps {
            self.limits.check_deadline().map_err(|error| self.within(step, error))?;
            match opaque {
                // The steps inside name and time themselves.
                Some(Opaque::Control(control)) => self.control(step, control, base)?,
                _ => self.step(step, opaque.as_ref(), base)?,
            }
            self.free(step, base);
        }
        Ok(())
    }

    #[cold]
    fn within(&self, step: &Step, error: Error) -> Error {
        error.within(step.place(&self.planner.graph))
    }

    #[inline]
    fn free(&mut self, step: &Step, base: usize) {
        let Workspace { stack, buffers, .. } = self.workspace;
        step.frees.iter().for_each(|register| release(buffers, stack[base + register].take()));
    }

    // Apart from `steps`, whose frame is on the stack once for each level of calls.
    #[inline(never)]
    fn step(&mut self, step: &Step, opaque: Option<&Opaque>, base: usize) -> Result<()> {
        let start = self.profile.is_some().then(Instant::now);
        let outputs = match (&step.task, opaque) {
            (Some(task), _) => {
                self.in_place(step, base).unwrap_or_else(|| self.task(step, task, base))
            }
            (_, Some(Opaque::Indexed(task))) => self.task(step, task, base),
            (_, Some(Opaque::Action(action))) => self.act(step, action, base),
            (_, Some(Opaque::Rebound(last))) => {
                self.rebind(step, last, base).and_then(|it| self.task(step, &it.task, base))
            }
            _ => unreachable!("a step that has no task is opaque"),
        };
        let outputs = outputs.map_err(|error| self.within(step, error))?;
        for (register, output) in step.outputs.iter().zip(outputs) {
            self.workspace.stack[base + register] = Some(output);
        }
        self.record(&step.label, start);
        Ok(())
    }

    #[inline]
    fn record(&mut self, label: &str, start: Option<Instant>) {
        if let Some((profile, start)) = self.profile.as_mut().zip(start) {
            profile.record(label, start.elapsed());
        }
    }

    #[inline]
    fn task(&mut self, step: &Step, task: &Task, base: usize) -> Result<Outputs> {
        let Workspace { stack, buffers, .. } = self.workspace;
        let inputs: SmallVec<[_; 8]> =
            step.inputs.iter().map(|it| read(it, &stack[base..])).collect();
        task.run(
            self.planner.runtime.cpu(),
            &inputs,
            &mut ForStep { buffers, is_brief: step.is_brief },
        )
    }

    /// Gives an action its operands. Those that no later step reads are its alone.
    fn act(&mut self, step: &Step, action: &Action, base: usize) -> Result<Outputs> {
        let Workspace { stack, operands, .. } = self.workspace;
        operands.clear();
        operands.extend(step.inputs.iter().map(|input| read(input, &stack[base..]).clone()));
        self.free(step, base);
        let Workspace { buffers, operands, .. } = self.workspace;
        let (cpu, limits) = (self.planner.runtime.cpu(), self.limits);
        let outputs = action.run(operands, &mut Scope { cpu, buffers: &mut *buffers, limits });
        operands.drain(..).for_each(|operand| release(buffers, Some(operand)));
        outputs
    }

    fn rebind(
        &self,
        step: &Step,
        last: &Mutex<Option<Arc<Rebound>>>,
        base: usize,
    ) -> Result<Arc<Rebound>> {
        let registers = &self.workspace.stack[base..];
        let operands: Vec<_> = step.inputs.iter().map(|it| Fact::of(read(it, registers))).collect();
        if let Some(last) = lock(last).as_ref().filter(|last| last.operands == operands) {
            return Ok(Arc::clone(last));
        }
        let op = self.planner.graph.op(step.op)?;
        let task =
            Task::new(&self.planner.runtime, op.definition()?, op.rebind(&operands)?, &operands)?;
        Ok(Arc::clone(lock(last).insert(Arc::new(Rebound { operands, task }))))
    }

    fn control(&mut self, step: &Step, control: &Control, base: usize) -> Result<()> {
        let top = self.enter(step, base)?;
        match control {
            Control::Call(routine) => self.finish(Some(routine), top)?,
            Control::Branch(selector, branches) => {
                let chosen = self.decide(step, top, |it| selector.choose(it, branches.len()))?;
                self.finish(Some(&branches[chosen]), top)?;
            }
            Control::Ahead(product) => self.multiply_ahead(product, top)?,
            Control::Loop { condition, round } => self.repeat(step, [condition, round], top)?,
        }
        self.leave(step, base, top);
        Ok(())
    }

    /// Puts a step's inputs on top of the stack, and says where they start.
    fn enter(&mut self, step: &Step, base: usize) -> Result<usize> {
        self.limits.depth += 1;
        if self.limits.depth > MAX_DEPTH {
            let message =
                format_args!("calls, branches and loops nest past the limit of {MAX_DEPTH}");
            return Err(self.within(step, Error::invalid(message)));
        }
        let stack = &mut self.workspace.stack;
        let top = stack.len();
        for input in &step.inputs {
            stack.push(Some(read(input, &stack[base..]).clone()));
        }
        self.free(step, base);
        Ok(top)
    }

    fn leave(&mut self, step: &Step, base: usize, top: usize) {
        let stack = &mut self.workspace.stack;
        step.outputs
            .iter()
            .zip(top..)
            .for_each(|(register, result)| stack.swap(base + register, result));
        stack.truncate(top);
        self.limits.depth -= 1;
    }

    /// Takes a tensor off the stack, and gives what it decides.
    #[inline]
    fn decide<T>(
        &mut self,
        step: &Step,
        at: usize,
        decide: impl Fn(&Tensor) -> Result<T>,
    ) -> Result<T> {
        let decision = decide(read(&Source::Register(at), &self.workspace.stack));
        self.discard(at..at + 1);
        decision.map_err(|error| self.within(step, error))
    }

    /// Runs a loop on the values from `base` on, and leaves those that change.
    fn repeat(
        &mut self,
        step: &Step,
        [condition, round]: [&Arc<Routine>; 2],
        base: usize,
    ) -> Result<()> {
        let end = self.workspace.stack.len();
        self.workspace.stack.extend_from_within(base..);
        self.finish(Some(condition), end)?;
        let mut goes_on = self.decide(step, end, is_true)?;
        while goes_on {
            let stage = self.borrow(round, base)?;
            goes_on = self.rounds(step, &stage, base)?;
            self.discard(end..base + stage.registers);
            self.put_back(stage);
        }
        let mut kept = base;
        for register in round.changing() {
            self.workspace.stack.swap(kept, base + register);
            kept += 1;
        }
        self.discard(kept..end);
        Ok(())
    }

    /// Repeats a stage while its shapes hold. Says whether the loop goes on after that.
    fn rounds(&mut self, step: &Step, stage: &Stage, base: usize) -> Result<bool> {
        let top = base + stage.registers;
        self.workspace.stack.resize(top, None);
        // The hoisted steps read no changing value, so they free none.
        self.steps(&stage.hoisted, base)?;
        let mut scalars = stage.scalars.as_ref().map(|it| it.start(&self.workspace.stack[base..]));
        let goes_on = loop {
            let known = if let (Some(counted), Some(scalars)) = (&stage.counted, &mut scalars) {
                Some(self.counted_rounds(step, (stage, counted), scalars, base)?)
            } else {
                let known = self.scalars(step, scalars.as_mut(), base)?;
                self.steps(&stage.steps, base)?;
                known
            };
            self.push_outputs(stage, base);
            self.finish(stage.rest.as_ref(), top)?;
            let goes_on = match known {
                Some(goes_on) => goes_on,
                None => self.decide(step, top + stage.replaced.len(), is_true)?,
            };
            let Workspace { stack, buffers, .. } = self.workspace;
            for register in stage.replaced.iter().rev() {
                let next = stack.pop().flatten();
                release(buffers, std::mem::replace(&mut stack[base + register], next));
            }
            if !goes_on || !stage.fits(&stack[base..]) {
                break goes_on;
            }
        };
        let Workspace { stack, buffers, .. } = self.workspace;
        scalars.map_or(Ok(()), |it| it.finish(&mut stack[base..], buffers)).map(|()| goes_on)
    }

    /// Starts a round. Says whether another follows, if that is already known.
    #[inline(never)]
    fn scalars(
        &mut self,
        step: &Step,
        scalars: Option<&mut Running<'_>>,
        base: usize,
    ) -> Result<Option<bool>> {
        self.limits.check_deadline().map_err(|error| self.within(step, error))?;
        let Some(scalars) = scalars else { return Ok(None) };
        let start = self.profile.is_some().then(Instant::now);
        let Workspace { stack, buffers, .. } = self.workspace;
        let goes_on = scalars.round(&self.planner.graph, &mut stack[base..], buffers, self.limits);
        self.record(&step.label, start);
        goes_on.map_err(|error| self.within(step, error))
    }
}
