//! The gradient of a loop.
//!
//! A second loop runs forward and records, in a list each, the values that the gradient needs of
//! every round. A third takes them back out, recomputes one round at a time, and walks back
//! through it.

use super::bodies::within;
use super::reverse::{Flowing, Reverse, Step};
use super::round::Round;
use crate::functional::repetition;
use opsmith_generated::tf;
use opsmith_ir::{Block, Context, DType, Result, Tensor, Value, ValueId};
use opsmith_model::{bail, ensure};

/// A variable of a new loop.
#[derive(Clone, Copy)]
struct Variable {
    start: ValueId,
    before: ValueId,
    after: ValueId,
}

impl<'a> Reverse<'a> {
    pub fn repeat(
        &mut self,
        step: &Step,
        condition: Block<'a>,
        body: Block<'a>,
    ) -> Result<Flowing> {
        let round = self.round(step, body)?;
        let (wanted, carried) = self.active(step, &round);
        let mut seeds = Flowing::new();
        for (at, &is_carried) in carried.iter().enumerate() {
            seeds.push(is_carried.then(|| self.like(round.before[at])).transpose()?);
        }
        let flowing = self.back_to(&round.after, &seeds, (&round.before, &wanted), round.floor);
        let flowing = flowing.map_err(|error| within(error, body))?;

        // The gradient of an invariant adds up over the rounds; any other is handed on.
        let (mut variables, mut positions) = (Vec::new(), Vec::new());
        for at in (0..seeds.len()).filter(|&at| seeds[at].or(flowing[at]).is_some()) {
            let dtype = flowing[at].and_then(|it| self.dtype(it));
            let like = if round.is_invariant[at] { step.operands[at] } else { step.results[at] };
            let start = step.seeds[at].map_or_else(|| self.zeros(like, dtype), Ok)?;
            let before = seeds[at].map_or_else(|| self.like(start), Ok)?;
            let after = self.sum(flowing[at], round.is_invariant[at].then_some(before))?;
            let after = after.map_or_else(|| self.zeros(round.before[at], dtype), Ok)?;
            variables.push(Variable { start, before, after });
            positions.push(at);
        }
        let mut gradients = step.seeds.clone();
        if !variables.is_empty() {
            let results = self.run_back(step, (condition, &round), variables)?;
            positions.into_iter().zip(results).for_each(|(at, it)| gradients[at] = Some(it));
        }
        Ok(gradients)
    }

    /// A value that stands for any of this one's type.
    fn like(&mut self, value: ValueId) -> Result<ValueId> {
        Ok(self.draft.free_value(self.draft.ty(value)?.clone().into()).id())
    }

    fn round(&mut self, step: &Step, body: Block<'a>) -> Result<Round> {
        let returned = body.passed();
        let counts = [body.arguments().len(), returned.len()];
        ensure!(counts == [step.operands.len(); 2], "the body must take and give each variable");
        let (mut before, mut is_invariant) = (Vec::new(), Vec::new());
        for ((argument, &result), &operand) in
            body.arguments().iter().zip(returned).zip(&step.operands)
        {
            let is_same = self.origin(result) == argument.id();
            ensure!(
                is_same || !self.draft.is_handle(operand),
                "for a gradient, the body must give each handle back in its place"
            );
            let fact = self.facts().of(*argument)?.clone();
            before.push(if is_same {
                self.stand_in(operand)?
            } else {
                self.draft.free_value(fact).id()
            });
            is_invariant.push(is_same);
        }
        let floor = self.draft.value_count();
        let mut after = self.lay_out(body, &before)?;
        (0..after.len()).filter(|&at| is_invariant[at]).for_each(|at| after[at] = before[at]);
        Ok(Round { before, after, is_invariant, floor })
    }

    /// Runs the rounds in reverse, and gives the last value of each of the `gradients`.
    fn run_back(
        &mut self,
        step: &Step,
        (condition, round): (Block<'a>, &Round),
        mut gradients: Vec<Variable>,
    ) -> Result<Vec<ValueId>> {
        let outputs = gradients.iter().map(|it| it.after).collect();
        let read = round.sources(&self.draft, outputs, |op| op.reads(), |_| false);
        let (invariants, recorded): (Vec<_>, Vec<_>) =
            (0..read.len()).filter(|&at| read[at]).partition(|&at| round.is_invariant[at]);
        let (rounds, lists) = self.record(step, (condition, round), &recorded)?;

        let (len, mut popped) = (gradients.len(), Vec::new());
        for (start, &at) in lists.into_iter().zip(&recorded) {
            let (before, (dtype, shape)) = (self.like(start)?, self.element(round.before[at])?);
            let pop = tf::tensor_list_pop_back(self.draft.typed(before)?, shape, dtype)
                .build(&mut self.draft)?;
            gradients.push(Variable { start, before, after: pop.output_handle.id() });
            popped.push((round.before[at], pop.tensor.id()));
        }
        gradients.extend(invariants.iter().map(|&at| round.variable(step, at)));
        let left = self.counter(rounds, -1)?;
        gradients.push(left);
        let zero = tf::constant(0).build(&mut self.draft)?;
        let goes_on = tf::greater(left.before, zero.id()).build(&mut self.draft)?;
        let mut results = self.build_loop("loop_gradient", &gradients, goes_on.id(), &popped)?;
        results.truncate(len);
        Ok(results)
    }

    /// Runs the loop again. Gives the number of rounds, and a list for each `recorded` variable.
    fn record(
        &mut self,
        step: &Step,
        (condition, round): (Block<'a>, &Round),
        recorded: &[usize],
    ) -> Result<(ValueId, Vec<ValueId>)> {
        let [goes_on] = self.lay_out(condition, &round.before)?[..] else {
            bail!("the condition must give one value");
        };
        let mut roots = Vec::from_iter(recorded.iter().map(|&at| round.before[at]));
        roots.push(goes_on);
        let live = round.sources(&self.draft, roots, |op| op.reads(), |_| true);

        let zero = tf::constant(0).build(&mut self.draft)?;
        let mut variables = vec![self.counter(zero.id(), 1)?];
        for item in recorded.iter().map(|&at| round.before[at]) {
            let (dtype, shape) = self.element(item)?;
            let unbounded = tf::constant(-1).build(&mut self.draft)?;
            let start = tf::empty_tensor_list(shape, unbounded, dtype).build(&mut self.draft)?.id();
            let before = self.like(start)?;
            let after = tf::tensor_list_push_back(self.draft.typed(before)?, item)
                .build(&mut self.draft)?;
            variables.push(Variable { start, before, after: after.id() });
        }
        variables.extend((0..live.len()).filter(|&at| live[at]).map(|at| round.variable(step, at)));
        let results = self.build_loop("loop_record", &variables, goes_on, &[])?;
        Ok((results[0], results[1..=recorded.len()].into()))
    }

    fn counter(&mut self, start: ValueId, step: i32) -> Result<Variable> {
        let before =
            self.draft.free_value(opsmith_ir::Type::Tensor(DType::I32, [].into()).into()).id();
        let step = tf::constant(step).build(&mut self.draft)?;
        Ok(Variable {
            start,
            before,
            after: tf::add_v2(before, step.id()).build(&mut self.draft)?.id(),
        })
    }

    /// The dtype and the `element_shape` of a list of values like `item`.
    fn element(&mut self, item: ValueId) -> Result<(DType, Value<i32>)> {
        let ty = self.draft.ty(item)?;
        let Some(dtype) = ty.dtype() else {
            bail!("a loop's variable is {ty}, which is no tensor")
        };
        let size = |dim: &Option<i64>| dim.and_then(|it| i32::try_from(it).ok()).unwrap_or(-1);
        let shape = ty
            .shape()
            .dims()
            .map_or(Tensor::scalar(-1), |it| Vec::from_iter(it.iter().map(size)).into());
        Ok((dtype, tf::constant(shape).build(&mut self.draft)?))
    }

    /// Adds a loop to the draft. Its body reads the second of each of `replaced` for the first.
    fn build_loop(
        &mut self,
        stem: &str,
        variables: &[Variable],
        goes_on: ValueId,
        replaced: &[(ValueId, ValueId)],
    ) -> Result<Vec<ValueId>> {
        let (before, after): (Vec<_>, Vec<_>) =
            variables.iter().map(|it| (it.before, it.after)).unzip();
        let (condition, reads) =
            self.build_function(&format!("{stem}_condition"), &before, &[goes_on], &[])?;
        let (body, acts) =
            self.build_function(&format!("{stem}_body"), &before, &after, replaced)?;
        let shapes = before.iter().map(|&it| self.draft.ty(it).map(|ty| ty.shape().clone()));
        let call = repetition(condition, body, reads || acts)
            .operands(variables.iter().map(|it| it.start));
        let call = call.list("output_shapes", &shapes.collect::<Result<Vec<_>>>()?);
        Ok(self.draft.apply(call)?.into_vec())
    }
}

impl Round {
    /// A variable of the original loop, to have in a new one.
    fn variable(&self, step: &Step, at: usize) -> Variable {
        Variable { start: step.operands[at], before: self.before[at], after: self.after[at] }
    }
}
