//! Laying out the bodies of functions again, which is safe only where running them again is.

use super::reverse::{Flowing, Reverse, Step};
use opsmith_generated::tf;
use opsmith_ir::{
    Block, BlockId, Builtin, Embedded, Flow, Graph, Handles, Op, OpId, Value, ValueId,
};
use opsmith_model::{DType, Error, FromAttr, FuncRef, Result, Trait, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most ops that the functions on the way may have, with each counted at each of its uses.
const MAX_OPS: usize = 1 << 20;
/// How many calls, conditionals and loops may be inside one another.
const MAX_DEPTH: usize = 32;

/// The ops whose gradient is that of their functions.
pub(super) const FLOW: [&Embedded; 8] = [
    tf::PartitionedCallView::DEF,
    tf::StatefulPartitionedCallView::DEF,
    tf::IfView::DEF,
    tf::StatelessIfView::DEF,
    tf::CaseView::DEF,
    tf::StatelessCaseView::DEF,
    tf::WhileView::DEF,
    tf::StatelessWhileView::DEF,
];

/// The stateful ops that change nothing, and give the same again unless a variable has changed.
const OBSERVERS: [&Embedded; 9] = [
    tf::ReadVariableOpView::DEF,
    tf::ResourceGatherView::DEF,
    tf::ResourceGatherNdView::DEF,
    tf::VariableShapeView::DEF,
    tf::VarIsInitializedOpView::DEF,
    tf::DisableCopyOnReadView::DEF,
    tf::StatelessRandomGetAlgView::DEF,
    tf::CheckNumericsView::DEF,
    tf::AssertView::DEF,
];

fn is_harmless(op: Op<'_>) -> bool {
    op.definition().is_ok_and(|def| !def.has(Trait::Stateful))
        || OBSERVERS.iter().any(|it| op.is(it))
}

/// What running an op or a body does.
#[derive(Clone, Default)]
struct Summary<'a> {
    ops: usize,
    depth: usize,
    /// An op in it that has effects, or may give something else another time.
    effect: Option<&'a str>,
    /// The positions of the operands or arguments whose variables it may change.
    changes: Vec<usize>,
}

/// The summary of each function's body; `None` while that is being worked out.
#[derive(Default)]
pub(super) struct Bodies<'a> {
    summaries: FxHashMap<BlockId, Option<Summary<'a>>>,
    open: usize,
}

/// The value of which `value` is only a copy.
pub(super) fn origin(graph: &Graph, mut value: ValueId) -> ValueId {
    while let Ok(op) = graph.producer(value)
        && (op.is(tf::IdentityView::DEF)
            || op.is(tf::IdentityNView::DEF)
            || passes_handle(op, value))
        && let Some(position) = op.results().position(|it| it.id() == value)
    {
        value = op.operands()[position];
    }
    value
}

/// As in TensorFlow, a loop gives back the handles that it was given.
fn passes_handle(op: Op<'_>, result: ValueId) -> bool {
    let is_handle = op.graph().ty(result).is_ok_and(|ty| ty.dtype() == Some(DType::Resource));
    is_handle && matches!(op.flow(), Some(Flow::Loop { .. }))
}

/// The bodies that an op runs, and how many of its operands come before their arguments.
fn bodies_of(flow: Flow<'_>) -> (Vec<Block<'_>>, usize) {
    match flow {
        Flow::Call(body) => (vec![body], 0),
        Flow::Branch(branches) => (branches, 1),
        Flow::Loop { condition, body } => (vec![condition, body], 0),
    }
}

impl<'a> Bodies<'a> {
    /// The handles of the variables that the ops which run before `value` may change.
    pub fn changed_before(
        &mut self,
        graph: &'a Graph,
        value: ValueId,
    ) -> Result<FxHashSet<ValueId>> {
        let mut pending = Vec::from_iter(graph.producer(value));
        let (mut seen, mut changed, mut ops) = (FxHashSet::default(), FxHashSet::default(), 0);
        while let Some(op) = pending.pop() {
            if seen.insert(op.id()) {
                let summary = self.of_op(op).map_err(|error| error.within(op))?;
                changed.extend(summary.changes.iter().map(|&at| origin(graph, op.operands()[at])));
                ops += summary.ops;
                ensure!(
                    ops <= MAX_OPS + graph.ops().len(),
                    "{op}: calls expand past the limit of {MAX_OPS} ops"
                );
                pending.extend(op.operands().iter().flat_map(|&it| graph.producer(it)));
                pending.extend(op.controls().iter().flat_map(|&it| graph.op(it)));
            }
        }
        // Another handle may stand for the same variable: one of its name, or a function's result.
        let handles = Handles::new(graph);
        let is_returned = |it: ValueId| graph.producer(it).is_ok_and(|op| op.flow().is_some());
        let named: FxHashSet<_> = changed.iter().filter_map(|&it| handles.resource(it)).collect();
        let (has_any, is_vague) = (!changed.is_empty(), changed.iter().any(|&it| is_returned(it)));
        let is_alias = |&it: &ValueId| {
            graph.ty(it).is_ok_and(|ty| ty.dtype() == Some(DType::Resource))
                && (is_vague
                    || (has_any && is_returned(origin(graph, it)))
                    || handles.resource(it).is_some_and(|it| named.contains(&it)))
        };
        changed.extend(graph.ops().flat_map(Op::results).map(Value::id).filter(is_alias));
        Ok(changed)
    }

    fn of_op(&mut self, op: Op<'a>) -> Result<Summary<'a>> {
        let Some((bodies, skipped)) = op.flow().map(bodies_of) else {
            let is_harmless = is_harmless(op);
            let is_handle = |&at: &usize| {
                op.graph().ty(op.operands()[at]).is_ok_and(|it| it.dtype() == Some(DType::Resource))
            };
            let changes =
                (0..op.operands().len()).filter(|it| !is_harmless && is_handle(it)).collect();
            return Ok(Summary {
                ops: 1,
                depth: 0,
                effect: (!is_harmless).then(|| op.full_name()),
                changes,
            });
        };
        let mut whole = Summary::default();
        for body in bodies {
            let inner = self.of_body(op.graph(), body)?;
            let changes = inner.changes.iter().map(|at| at + skipped);
            whole.changes.extend(changes.filter(|&at| at < op.operands().len()));
            whole.include(&inner);
        }
        Ok(whole)
    }

    fn of_body(&mut self, graph: &'a Graph, body: Block<'a>) -> Result<Summary<'a>> {
        let too_deep = || format!("functions nest past the limit of {MAX_DEPTH}");
        match self.summaries.get(&body.id()) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => return Err(Error::not_implemented("gradients of recursive functions")),
            None => ensure!(self.open < MAX_DEPTH, "{}", too_deep()),
        }
        self.summaries.insert(body.id(), None);
        self.open += 1;
        let (mut whole, mut changed) = (Summary::default(), FxHashSet::default());
        for op in body.ops() {
            let inner = self.of_op(op)?;
            changed.extend(inner.changes.iter().map(|&at| origin(graph, op.operands()[at])));
            whole.include(&inner);
        }
        self.open -= 1;
        whole.depth += 1;
        ensure!(whole.depth <= MAX_DEPTH, "{}", too_deep());
        let arguments = body.arguments();
        whole.changes =
            (0..arguments.len()).filter(|&at| changed.contains(&arguments[at].id())).collect();
        self.summaries.insert(body.id(), Some(whole.clone()));
        Ok(whole)
    }
}

impl Summary<'_> {
    fn include(&mut self, inner: &Self) {
        self.ops = (self.ops + inner.ops).min(usize::MAX / 4);
        self.depth = self.depth.max(inner.depth);
        self.effect = self.effect.or(inner.effect);
    }
}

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
        if self.changing.contains(&origin(&self.draft, outer)) {
            self.changing.insert(input);
        }
        Ok(input)
    }

    /// Adds the ops that give a body's results to the draft, with those of the functions it calls.
    pub fn lay_out(&mut self, body: Block<'a>, arguments: &[ValueId]) -> Result<Vec<ValueId>> {
        let (function, name) = function_of(body)?;
        self.bodies.of_body(self.source, body)?;
        let end = body.ops().next_back().filter(|it| it.builtin() == Some(Builtin::Return));
        let Some(end) = end.filter(|_| body.arguments().len() == arguments.len()) else {
            bail!("{function} must be one block that takes its operands and ends in `return`");
        };
        let parameters = body.arguments().iter().map(|it| it.id());
        let mut values: FxHashMap<_, _> = parameters.zip(arguments.iter().copied()).collect();
        for op in self.source.needed_for(end.operands().iter().copied(), |_| false) {
            match op.flow() {
                Some(Flow::Call(inner)) if own_gradient(inner)?.is_none() => {
                    let operands: Vec<_> =
                        op.operands().iter().filter_map(|it| values.get(it).copied()).collect();
                    values.extend(op.results().map(Value::id).zip(self.lay_out(inner, &operands)?));
                }
                _ => {
                    let copy =
                        op.rebuild(&mut self.draft, &mut values).map_err(|it| it.within(op))?;
                    let effect = self.bodies.of_op(op)?.effect;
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
        let is_changing = |&it: &ValueId| self.changing.contains(&origin(&self.draft, it));
        let reason = match effect {
            Some(effect) if effect.starts_with("tf.Assign") && effect.ends_with("VariableOp") => {
                format!("the stateful {effect}; run `inline` and `tf-resource-op-lifting` first")
            }
            Some(effect) => {
                format!("the stateful {effect}; move it out, or run `inline` and `decompose` first")
            }
            None if op.has_effects() && op.operands().iter().any(is_changing) => {
                "a read of a variable that changes; run `inline` and `tf-resource-op-lifting` first"
                    .into()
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
