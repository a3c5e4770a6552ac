//! What running an op does, with all the functions that it runs.

use opsmith_generated::tf;
use opsmith_ir::{Block, BlockId, Embedded, Flow, Graph, Handles, Op, OpId, Resource, ValueId};
use opsmith_model::{Error, Result, Trait, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most ops that the functions on the way may have, with each counted at each of its uses.
const MAX_OPS: usize = 1 << 20;
/// How many calls, conditionals and loops may be inside one another.
const MAX_DEPTH: usize = 32;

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

pub(super) fn is_harmless(op: Op<'_>) -> bool {
    op.definition().is_ok_and(|def| !def.has(Trait::Stateful))
        || OBSERVERS.iter().any(|it| op.is(it))
}

/// What a handle stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variable<'a> {
    Named(Resource<'a>),
    /// One that has no name, and that only this handle and its copies stand for.
    Own(ValueId),
    /// The handle is computed, and may stand for any.
    Any,
}

impl Variable<'_> {
    fn may_be_among(self, others: &FxHashSet<Self>) -> bool {
        match self {
            Self::Any => !others.is_empty(),
            known => others.contains(&known) || others.contains(&Self::Any),
        }
    }
}

/// What running an op or a body does.
#[derive(Clone, Default)]
pub(super) struct Summary<'a> {
    ops: usize,
    depth: usize,
    /// An op in it that has effects, or may give something else another time.
    pub effect: Option<&'a str>,
    /// The origins of the handles whose variables it may change.
    changes: FxHashSet<ValueId>,
}

impl Summary<'_> {
    fn include(&mut self, inner: Self) {
        self.ops = (self.ops + inner.ops).min(usize::MAX / 4);
        self.depth = self.depth.max(inner.depth);
        self.effect = self.effect.or(inner.effect);
        self.changes.extend(inner.changes);
    }
}

pub(super) struct Effects<'a> {
    graph: &'a Graph,
    pub handles: Handles<'a>,
    /// The summary of each function's body; `None` while that is being worked out.
    summaries: FxHashMap<BlockId, Option<Summary<'a>>>,
    open: usize,
    /// The ops that run before the differentiated tensor is there.
    pub earlier: FxHashSet<OpId>,
    changed: FxHashSet<Variable<'a>>,
}

impl<'a> Effects<'a> {
    /// Finds the variables that the ops which run before `value` may change.
    pub fn before(graph: &'a Graph, value: ValueId) -> Result<Self> {
        let (summaries, open, earlier, changed) = Default::default();
        let mut effects =
            Self { graph, handles: Handles::new(graph), summaries, open, earlier, changed };
        let mut pending = Vec::from_iter(graph.producer(value));
        let mut whole = Summary::default();
        while let Some(op) = pending.pop() {
            if effects.earlier.insert(op.id()) {
                whole.include(effects.of_op(op).map_err(|error| error.within(op))?);
                ensure!(
                    whole.ops <= MAX_OPS + graph.ops().len(),
                    "{op}: calls expand past the limit of {MAX_OPS} ops"
                );
                pending.extend(op.operands().iter().flat_map(|&it| graph.producer(it)));
                pending.extend(op.controls().iter().flat_map(|&it| graph.op(it)));
            }
        }
        effects.changed = whole.changes.into_iter().map(|it| effects.variable(it)).collect();
        Ok(effects)
    }

    pub fn variable(&self, handle: ValueId) -> Variable<'a> {
        let origin = self.handles.origin(handle);
        match (self.handles.resource(origin), self.graph.producer(origin)) {
            (Some(resource), _) => Variable::Named(resource),
            (_, Ok(op)) if !op.operands().is_empty() || op.runs_functions() => Variable::Any,
            _ => Variable::Own(origin),
        }
    }

    /// Whether a second read of a variable may give another value than the first.
    pub fn may_change(&self, variable: Variable<'a>) -> bool {
        variable.may_be_among(&self.changed)
    }

    /// Whether an op may change one of these variables.
    pub fn may_overwrite(&mut self, op: Op<'a>, variables: &FxHashSet<Variable<'a>>) -> bool {
        // Of an op that is recursive or too deep, nothing is known.
        let Ok(summary) = self.of_op(op) else { return true };
        summary.changes.into_iter().any(|it| self.variable(it).may_be_among(variables))
    }

    /// Whether an op that has been looked at runs this body.
    pub fn has_entered(&self, body: Block<'a>) -> bool {
        self.summaries.contains_key(&body.id())
    }

    pub fn of_op(&mut self, op: Op<'a>) -> Result<Summary<'a>> {
        let Some(flow) = op.flow() else {
            let effect = (!is_harmless(op)).then(|| op.full_name());
            let changed = op.operands().iter().filter(|&&it| self.graph.is_handle(it));
            let changes = changed.filter(|_| effect.is_some()).map(|&it| self.handles.origin(it));
            return Ok(Summary { ops: 1, depth: 0, effect, changes: changes.collect() });
        };
        let passed: Vec<_> = match flow {
            // A result is a copy of the first value only if all rounds have that one.
            Flow::Loop { .. } => op.results().map(ValueId::from).collect(),
            _ => op.operands().iter().skip(flow.first_argument()).copied().collect(),
        };
        let mut whole = Summary::default();
        for body in flow.bodies() {
            let inner = self.of_body(body)?;
            let outside = |&handle: &ValueId| {
                let given = body.position_of(handle).and_then(|position| passed.get(position));
                given.map_or(handle, |&it| self.handles.origin(it))
            };
            whole
                .include(Summary { changes: inner.changes.iter().map(outside).collect(), ..inner });
        }
        Ok(whole)
    }

    pub fn of_body(&mut self, body: Block<'a>) -> Result<Summary<'a>> {
        let too_deep = || format!("functions nest past the limit of {MAX_DEPTH}");
        match self.summaries.get(&body.id()) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => return Err(Error::not_implemented("gradients of recursive functions")),
            None => ensure!(self.open < MAX_DEPTH, "{}", too_deep()),
        }
        self.summaries.insert(body.id(), None);
        self.open += 1;
        let mut whole = Summary::default();
        for op in body.ops() {
            whole.include(self.of_op(op)?);
        }
        self.open -= 1;
        whole.depth += 1;
        ensure!(whole.depth <= MAX_DEPTH, "{}", too_deep());
        self.summaries.insert(body.id(), Some(whole.clone()));
        Ok(whole)
    }
}
