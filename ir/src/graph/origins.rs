//! Following values back through the ops that only pass them on.

use super::{Block, Graph, MAX_NESTING, Op, Value, ValueId};
use crate::Flow;

/// For each value that is only a copy, the one that it is a copy of.
pub struct Origins {
    of: Vec<Option<ValueId>>,
    found: usize,
}

impl Origins {
    /// Looks through the ops that are `followed`.
    ///
    /// A call, conditional or loop passes a value on if its bodies do. Any other op is taken to
    /// give each operand as the result at its position.
    pub fn new(graph: &Graph, followed: impl Fn(Op<'_>) -> bool) -> Self {
        let mut origins = Self { of: vec![None; graph.value_count()], found: 0 };
        let ops: Vec<_> = graph.ops().filter(|&op| followed(op)).collect();
        // A function may come after its callers, which then learn of it in the next round.
        let rounds = if ops.iter().any(|op| op.runs_functions()) { MAX_NESTING } else { 1 };
        for _ in 0..rounds {
            let before = origins.found;
            ops.iter().for_each(|&op| origins.follow(op));
            if origins.found == before {
                break;
            }
        }
        origins
    }

    /// The value of which this one is only a copy, or else itself.
    pub fn of(&self, value: impl Into<ValueId>) -> ValueId {
        let mut value = value.into();
        // Each step after the first leaves a loop or a function, so there are few.
        while let Some(earlier) = self.of[value.index()] {
            value = earlier;
        }
        value
    }

    fn set(&mut self, copy: Value, of: ValueId) {
        let origin = self.of(of);
        if origin != copy.id() {
            self.found += usize::from(self.of[copy.id().index()].replace(origin) != Some(origin));
        }
    }

    fn follow(&mut self, op: Op<'_>) {
        match op.flow() {
            Some(Flow::Loop { condition, body }) => self.follow_loop(op, [condition, body]),
            Some(flow) => self.follow_choice(op, &flow),
            None if op.runs_functions() || !op.regions().is_empty() => {}
            None => op.results().zip(op.operands()).for_each(|(copy, &of)| self.set(copy, of)),
        }
    }

    /// A result of a call or a conditional is a copy if all of its bodies give the same value.
    fn follow_choice(&mut self, op: Op<'_>, flow: &Flow<'_>) {
        let bodies = flow.bodies();
        let outside = |body: Block<'_>, given: ValueId| match flow {
            _ if op.runs_functions() => {
                op.operands().get(flow.first_argument() + body.position_of(given)?).copied()
            }
            Flow::Call(_) => Some(given),
            _ => (op.graph().values[given.index()].block != Some(body.id())).then_some(given),
        };
        for (position, result) in op.results().enumerate() {
            let seen = |&body| outside(body, self.given(body, position)?).map(|it| self.of(it));
            if let Some(first) = bodies.first().and_then(seen)
                && bodies.iter().all(|body| seen(body) == Some(first))
            {
                self.set(result, first);
            }
        }
    }

    fn follow_loop(&mut self, op: Op<'_>, [condition, body]: [Block<'_>; 2]) {
        let has_regions = !op.runs_functions();
        for (position, (result, &initial)) in op.results().zip(op.operands()).enumerate() {
            let is_same = |&next: &ValueId| {
                body.position_of(next) == Some(position)
                    || (has_regions && next == self.of(initial))
            };
            if self.given(body, position).filter(is_same).is_some() {
                // Other ops may run the same functions, with other arguments.
                let blocks = [condition, body].into_iter().filter(|_| has_regions);
                let arguments = blocks.filter_map(|it| it.arguments().get(position).copied());
                arguments.chain([result]).for_each(|copy| self.set(copy, initial));
            }
        }
    }

    /// The origin of the value that a body gives at this position.
    fn given(&self, body: Block<'_>, position: usize) -> Option<ValueId> {
        let given = body.passed().get(position).filter(|_| body.region().blocks().len() == 1);
        given.map(|&it| self.of(it))
    }
}
