//! The gradient of a conditional: another one, whose branches first recompute what they need.

use super::bodies::within;
use super::reverse::{Flowing, Reverse, Step};
use crate::functional::{Chooser, conditional};
use opsmith_ir::{Block, Context, Result, ValueId};

/// One branch of the gradient.
struct Branch {
    /// The arguments of the original, and then the seeds.
    inputs: Vec<ValueId>,
    flowing: Flowing,
}

impl<'a> Reverse<'a> {
    pub fn branch(&mut self, step: &Step, bodies: &[Block<'a>]) -> Result<Flowing> {
        let branches =
            bodies.iter().map(|&body| self.back_through(step, body).map_err(|it| within(it, body)));
        let branches = branches.collect::<Result<Vec<_>>>()?;
        // The dtype of each argument's gradient, if it has one in some branch.
        let dtypes: Vec<_> = (0..step.operands.len() - 1)
            .map(|at| branches.iter().find_map(|branch| self.dtype(branch.flowing[at]?)))
            .collect();
        if dtypes.iter().all(Option::is_none) {
            return Ok(vec![None; step.operands.len()]);
        }
        let (mut functions, mut has_effects) = (Vec::new(), false);
        for Branch { inputs, flowing } in branches {
            let mut outputs = Vec::new();
            for (at, &dtype) in dtypes.iter().enumerate().filter(|it| it.1.is_some()) {
                outputs.push(flowing[at].map_or_else(|| self.zeros(inputs[at], dtype), Ok)?);
            }
            let (function, is_stateful) =
                self.build_function("branch_gradient", &inputs, &outputs, &[])?;
            functions.push(function);
            has_effects |= is_stateful;
        }

        let call = conditional(Chooser::of(self.draft.op(step.op)?), &functions, has_effects);
        let arguments = step.operands[1..].iter().chain(step.seeds.iter().flatten());
        let call = call.operand(step.operands[0]).operands(arguments.copied());
        let call = call.list("Tout", &dtypes.iter().copied().flatten().collect::<Vec<_>>());
        let mut results = self.draft.apply(call)?.into_vec().into_iter();
        Ok([None]
            .into_iter()
            .chain(dtypes.iter().map(|it| it.and_then(|_| results.next())))
            .collect())
    }

    fn back_through(&mut self, step: &Step, body: Block<'a>) -> Result<Branch> {
        let arguments = step.operands[1..].iter().map(|&it| self.stand_in(it));
        let mut inputs = arguments.collect::<Result<Vec<_>>>()?;
        let seeds = step.seeds.iter().map(|seed| seed.map(|it| self.stand_in(it)).transpose());
        let (seeds, floor) = (seeds.collect::<Result<Flowing>>()?, self.draft.value_count());
        let outputs = self.lay_out(body, &inputs)?;
        let flowing = self.back_to(&outputs, &seeds, (&inputs, &step.wanted[1..]), floor)?;
        inputs.extend(seeds.into_iter().flatten());
        Ok(Branch { inputs, flowing })
    }
}
