//! Which ops a request or a function needs, and which functions an op runs.

use super::Request;
use crate::actions::only_reads;
use opsmith_ir::{Block, Builtin, Flow, Graph, Op, OpId, ValueId};
use opsmith_model::words::{commas, either};
use opsmith_model::{DType, Result, bail, ensure};
use rustc_hash::FxHashSet;

/// Whether the op must run even if nothing reads its results.
pub(super) fn must_run(op: Op<'_>) -> bool {
    op.has_effects() && !only_reads(op)
}

/// The ops that the fetches and targets depend on, up to the feeds, in the order in which they run.
pub(super) fn of_request<'g>(graph: &'g Graph, request: &Request) -> Result<Vec<Op<'g>>> {
    let fed: FxHashSet<_> = request.feeds.iter().map(|feed| feed.0).collect();
    let fetched = request.fetches.iter().filter(|fetch| !fed.contains(fetch));
    let targets = request.targets.iter().map(|&target| graph.op(target));
    let mut wanted = FxHashSet::default();
    for op in fetched.map(|&fetch| graph.producer(fetch)).chain(targets) {
        let op = op?;
        ensure!(op.parent().is_none(), "{op}: this op cannot run on its own");
        wanted.insert(op.id());
    }
    let needed = ancestors(graph.top_level(), wanted, &fed);
    Ok(if graph.ops().any(is_dequeue) { dequeues_last(needed) } else { needed })
}

/// The ops of a function that its results and effects depend on. The last is its `return`.
pub(super) fn of_function(body: Block<'_>) -> Vec<Op<'_>> {
    let wanted = body.ops().filter(|&op| must_run(op)).chain(body.ops().next_back());
    ancestors(body.ops(), wanted.map(Op::id).collect(), &FxHashSet::default())
}

fn ancestors<'g>(
    ops: impl DoubleEndedIterator<Item = Op<'g>>,
    mut wanted: FxHashSet<OpId>,
    fed: &FxHashSet<ValueId>,
) -> Vec<Op<'g>> {
    let is_fed =
        |op: Op<'_>| op.results().len() > 0 && op.results().all(|it| fed.contains(&it.id()));
    let mut needed = Vec::new();
    for op in ops.rev() {
        if wanted.remove(&op.id()) && !is_fed(op) {
            wanted.extend(sources(op, fed));
            needed.push(op);
        }
    }
    needed.reverse();
    needed
}

/// The ops that must have run before this one.
fn sources(op: Op<'_>, fed: &FxHashSet<ValueId>) -> impl Iterator<Item = OpId> {
    let operands = op.operands().iter().filter(|operand| !fed.contains(operand));
    let producers = operands.filter_map(move |&operand| op.graph().producer(operand).ok());
    producers.map(Op::id).chain(op.controls().iter().copied())
}

fn is_dequeue(op: Op<'_>) -> bool {
    op.full_name().starts_with("tf.QueueDequeue")
}

/// Puts off the ops that wait for a queue, as the same run may be the one that fills it.
fn dequeues_last(ops: Vec<Op<'_>>) -> Vec<Op<'_>> {
    let (mut waiting, fed) = (FxHashSet::default(), FxHashSet::default());
    let (late, mut early): (Vec<_>, Vec<_>) = ops.into_iter().partition(|&op| {
        let follows = !waiting.is_empty() && sources(op, &fed).any(|it| waiting.contains(&it));
        let dequeues = is_dequeue(op)
            || (op.runs_functions() && with_callees([op]).into_iter().any(is_dequeue));
        (follows || dequeues) && waiting.insert(op.id())
    });
    early.extend(late);
    early
}

/// The functions that an op runs, checked against its operands and results.
pub(crate) fn callees(op: Op<'_>) -> Result<Option<Flow<'_>>> {
    if !op.runs_functions() {
        return Ok(None);
    }
    let Some(flow) = op.flow() else {
        let lacking = op.references().filter(|name| op.look_up(name).and_then(Op::body).is_none());
        bail!("there is no function {} with a body", either(lacking.map(|it| format!("`{it}`"))))
    };
    let operands = dtypes(op.graph(), op.operands().iter().copied())?;
    let results = dtypes(op.graph(), op.results().map(|it| it.id()))?;
    match &flow {
        Flow::Call(body) => check(*body, &operands, Some(&results))?,
        Flow::Branch(bodies) => {
            bodies.iter().try_for_each(|&body| check(body, &operands[1..], Some(&results)))?;
        }
        Flow::Loop { condition, body } => {
            check(*condition, &operands, None)?;
            check(*body, &operands, Some(&results))?;
        }
    }
    Ok(Some(flow))
}

fn dtypes(graph: &Graph, values: impl Iterator<Item = ValueId>) -> Result<Vec<DType>> {
    let dtype = |value| match graph.ty(value)? {
        opsmith_model::Type::Tensor(dtype, _) => Ok(*dtype),
        other => bail!("{other} is not the type of a tensor"),
    };
    values.map(dtype).collect()
}

/// The `return` of a function that can run.
pub(super) fn end_of(body: Block<'_>) -> Result<Op<'_>> {
    let end = body.ops().next_back().filter(|op| op.builtin() == Some(Builtin::Return));
    match end.filter(|_| body.region().blocks().len() == 1) {
        Some(end) => Ok(end),
        None => bail!("only a function of one block that ends in `return` can run"),
    }
}

/// Checks a function's dtypes. With no `results` it is a condition, which gives any one tensor.
fn check(body: Block<'_>, operands: &[DType], results: Option<&[DType]>) -> Result<()> {
    let end = end_of(body)?;
    let name = body.region().holder().and_then(Op::symbol).unwrap_or_default();
    let taken = dtypes(end.graph(), body.arguments().iter().map(|it| it.id()))?;
    ensure!(taken == operands, "`@{name}` takes ({}), not ({})", commas(&taken), commas(operands));
    // A result with no type comes from an invalid op, which is reported in its own place.
    let Ok(given) = dtypes(end.graph(), end.operands().iter().copied()) else {
        let wanted = results.map_or(1, <[_]>::len);
        ensure!(end.operands().len() == wanted, "`@{name}` must give {wanted} results");
        return Ok(());
    };
    let fits = results.map_or(given.len() == 1, |results| given == results);
    let wanted = results.map_or("one tensor".into(), |it| format!("({})", commas(it)));
    ensure!(fits, "`@{name}` gives ({}), not {wanted}", commas(&given));
    Ok(())
}

/// These ops, and all that the functions which they run need, each once.
pub(crate) fn with_callees<'g>(ops: impl IntoIterator<Item = Op<'g>>) -> Vec<Op<'g>> {
    let (mut seen, mut entered) = (FxHashSet::default(), FxHashSet::default());
    let mut all: Vec<_> = ops.into_iter().filter(|op| seen.insert(op.id())).collect();
    let mut next = 0;
    while let Some(&op) = all.get(next) {
        next += 1;
        let flow = op.flow().filter(|_| op.runs_functions());
        for body in flow.iter().flat_map(Flow::bodies).filter(|it| entered.insert(it.id())) {
            all.extend(of_function(body).into_iter().filter(|op| seen.insert(op.id())));
        }
    }
    all
}

/// Whether each result is just the operand at its position.
pub(super) fn is_identity(op: Op<'_>) -> bool {
    matches!(op.full_name(), "tf.Identity" | "tf.IdentityN" | "tf.StopGradient" | "tf.Snapshot")
        && op.is_bound()
        && op.operands().len() == op.results().len()
}
