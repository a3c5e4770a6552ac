//! When the memory of each register is free again.

use super::specialize::Program;
use super::{Source, Step};
use crate::task::Task;

/// Memory is lent briefly if it is back within this many steps. Such a loan may be far larger than
/// its tensor, so few may be out at once.
const BRIEF_STEPS: usize = 4;

/// Notes in each step what it frees, what it may overwrite, and whether its outputs are brief.
pub(super) fn note(steps: &mut [Step], program: &Program<'_>) {
    // For each register that is needed later, the last step that may hold its memory.
    let mut ends = vec![None; program.facts.len()];
    program.fetched.iter().filter_map(Source::register).for_each(|it| ends[it] = Some(usize::MAX));
    for (position, step) in steps.iter_mut().enumerate().rev() {
        let read = step.inputs.iter().filter_map(Source::register);
        for register in read.chain(step.outputs.iter().copied()) {
            if ends[register].is_none() {
                ends[register] = Some(position);
                step.frees.push(register);
            }
        }
        if let Some(Task::Pipeline(loops, _)) = &step.task {
            let is_freed =
                |&at: &usize| step.inputs[at].register().is_some_and(|it| step.frees.contains(&it));
            step.reused = loops.reusable().iter().copied().find(is_freed);
        }

        let end = step.outputs.iter().filter_map(|&output| ends[output]).max().unwrap_or(position);
        step.is_brief = end <= position + BRIEF_STEPS;
        for (at, input) in step.inputs.iter().enumerate() {
            let held_until = match &step.task {
                None | Some(Task::Action(_)) => usize::MAX,
                Some(Task::Product(..) | Task::Pipeline(..)) if step.reused != Some(at) => position,
                // An output may be this very memory.
                Some(_) => end,
            };
            input.register().into_iter().for_each(|it| ends[it] = ends[it].max(Some(held_until)));
        }
    }
}
