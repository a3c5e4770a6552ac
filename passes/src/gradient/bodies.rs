//! Laying out the bodies of functions again, which is safe only where running them again is.

use super::effects::{Variable, is_harmless};
use super::overrides::Override;
use super::reverse::{Flowing, Reverse, Step};
use opsmith_ir::{Block, Builtin, Flow, Op, OpId, Value, ValueId};
use opsmith_model::{Error, FromAttr, FuncRef, Result, bail};
use rustc_hash::FxHashMap;

const LIFT: &str = "run `inline` and `tf-resource-op-lifting` first. If they have run, the variable \
    could not be lifted, as when a loop's condition writes it or it may have no value yet";

/// The function that a body belongs to.
fn function_of(body: Block<'_>) -> Result<(Op<'_>, &str)> {
    let function = body.region().holder().filter(|it| it.builtin() == Some(Builtin::Function));
    let Some(both) = function.and_then(|it| Some((it, it.symbol()?))) else {
        bail!(
            "a gradient does not enter regions; run `tf-region-control-flow-to-functional` first"
        );
    };
    Ok(both)
}

/// The body of the function that a GraphDef's library names as this one's gradient.
fn own_gradient(body: Block<'_>) -> Result<Option<Block<'_>>> {
    let (function, _) = function_of(body)?;
    let named = function.stored_attrs().get("tf.gradient").and_then(<&FuncRef>::from_attr);
    named
        .map(|it| function.graph().function_named(&it.name))
        .transpose()
        .map(|it| it.and_then(Op::body))
}

impl<'a> Reverse<'a> {
    /// How an op of the draft runs functions, which are all the source's.
    pub fn flow(&self, op: OpId) -> Result<Option<Flow<'a>>> {
        let own = |block: Block<'_>| self.source.block_with(block.id());
        Ok(Some(match self.draft.op(op)?.flow() {
            None => return Ok(None),
            Some(Flow::Call(body)) => Flow::Call(own(body)?),
            Some(Flow::Branch(all)) => {
                Flow::Branch(all.into_iter().map(own).collect::<Result<_>>()?)
            }
            Some(Flow::Loop { condition, body }) => {
                Flow::Loop { condition: own(condition)?, body: own(body)? }
            }
        }))
    }

    pub fn call(&mut self, step: &Step, body: Block<'a>) -> Result<Flowing> {
        let Some(gradient) = own_gradient(body)? else {
            let floor = self.draft.value_count();
            let outputs = self.lay_out(body, &step.operands)?;
            return self.through(step, &outputs, floor).map_err(|error| within(error, body));
        };
        let mut arguments = step.operands.clone();
        for (&result, seed) in step.results.iter().zip(&step.seeds) {
            arguments.push(seed.map_or_else(|| self.zeros(result, None), Ok)?);
        }
        Ok(self.lay_out(gradient, &arguments)?.into_iter().map(Some).collect())
    }

    /// A value of the draft that stands for `outer` inside a new function.
    pub fn stand_in(&mut self, outer: ValueId) -> Result<ValueId> {
        let input = self.draft.free_value(self.draft.fact(outer)?.clone()).id();
        if self.draft.is_handle(outer) {
            self.variables.insert(input, self.variable(outer));
        }
        Ok(input)
    }

    /// What a handle of the draft stands for.
    pub fn variable(&self, handle: ValueId) -> Variable<'a> {
        if handle.index() < self.source.value_count() {
            return self.effects.variable(handle);
        }
        self.variables.get(&handle).copied().unwrap_or(Variable::Any)
    }

    /// Adds the ops that give a body's results to the draft, with those of the functions it calls.
    pub fn lay_out(&mut self, body: Block<'a>, arguments: &[ValueId]) -> Result<Vec<ValueId>> {
        let (function, name) = function_of(body)?;
        self.effects.of_body(body)?;
        let end = body.ops().next_back().filter(|it| it.builtin() == Some(Builtin::Return));
        let Some(end) = end.filter(|_| body.arguments().len() == arguments.len()) else {
            bail!("{function} must be one block that takes its operands and ends in `return`");
        };
        let parameters = body.arguments().iter().map(|it| it.id());
        let mut values: FxHashMap<_, _> = parameters.zip(arguments.iter().copied()).collect();
        for op in self.source.needed_for(end.operands().iter().copied(), |_| false) {
            match op.flow() {
                Some(Flow::Call(inner))
                    if own_gradient(inner)?.is_none() && Override::of(op).is_none() =>
                {
                    let operands: Vec<_> =
                        op.operands().iter().filter_map(|it| values.get(it).copied()).collect();
                    values.extend(op.results().map(Value::id).zip(self.lay_out(inner, &operands)?));
                }
                _ => {
                    let copy =
                        op.rebuild(&mut self.draft, &mut values).map_err(|it| it.within(op))?;
                    self.originals.insert(copy, op.id());
                    // TensorFlow can lose values if it lowers an op inside a loop that it does not.
                    if op.runs_functions() {
                        self.draft.attrs_mut(copy)?.remove("_lower_using_switch_merge");
                    }
                    for handle in op.results().filter(|&it| self.source.is_handle(it)) {
                        let origin = values.get(&self.effects.handles.origin(handle.id()));
                        let variable = origin.map_or(Variable::Any, |&it| self.variable(it));
                        self.variables.insert(values[&handle.id()], variable);
                    }
                    let effect = self.effects.of_op(op)?.effect;
                    self.note(copy, effect, &format!("`@{name}`"))?;
                }
            }
        }
        let returned =
            end.operands().iter().map(|it| values.get(it).copied()).collect::<Option<_>>();
        returned
            .ok_or_else(|| Error::invalid(format_args!("{function} returns a value from outside")))
    }

    /// Notes which ops of the draft from `first` on, the body of a composite op, cannot run again.
    pub fn note_repeated(&mut self, first: usize, owner: &str) -> Result<()> {
        let added = self.draft.ops().rev().take_while(|op| op.id().index() >= first);
        let effect = |op: Op<'_>| (!is_harmless(op)).then(|| op.full_name().to_owned());
        let added: Vec<_> = added.map(|op| (op.id(), effect(op))).collect();
        added.into_iter().try_for_each(|(op, effect)| self.note(op, effect.as_deref(), owner))
    }

    fn note(&mut self, op: OpId, effect: Option<&str>, owner: &str) -> Result<()> {
        let op = self.draft.op(op)?;
        let is_changing =
            |&it: &ValueId| self.draft.is_handle(it) && self.effects.may_change(self.variable(it));
        let reason = match effect {
            Some(effect) if effect.starts_with("tf.Assign") && effect.ends_with("VariableOp") => {
                format!("the stateful {effect}; {LIFT}")
            }
            Some(effect) => {
                format!("the stateful {effect}; move it out, or run `inline` and `decompose` first")
            }
            None if op.has_effects() && op.operands().iter().any(is_changing) => {
                format!("a read of a variable that changes; {LIFT}")
            }
            None => return Ok(()),
        };
        let error = Error::invalid(format_args!("the gradient of {owner} would repeat {reason}"));
        self.unrepeatable.insert(op.id(), error);
        Ok(())
    }
}

/// Names the function in which an error arose.
pub(super) fn within(error: Error, body: Block<'_>) -> Error {
    body.region().holder().into_iter().fold(error, Error::within)
}
