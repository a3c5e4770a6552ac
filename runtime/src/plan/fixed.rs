//! The variables that no op can write to. Plans treat their initial values as constants.

use super::needed::{self, is_identity};
use crate::Runtime;
use crate::actions::{initialize, only_reads, variable_key};
use opsmith_ir::{Block, Builtin, Flow, Graph, Op, ValueId};
use opsmith_model::{DType, Trait};
use rustc_hash::{FxHashMap, FxHashSet};

/// Makes each variable of the graph that has an initial value.
pub(crate) fn initialize_variables(runtime: &Runtime, graph: &Graph) {
    let handles = graph.ops().filter_map(|op| Some((op, variable_key(runtime, op)?)));
    let handles: Vec<_> = handles.collect();
    if handles.is_empty() {
        return;
    }
    let exposed = exposed_handles(graph);
    // A caller could fetch any handle, and feed it where it is written to.
    let is_fed = |op: Op<'_>| op.definition().is_ok_and(|def| def.has(Trait::Placeholder));
    let is_any_written = exposed.iter().any(|&it| graph.producer(it).is_ok_and(is_fed));
    let is_exposed = |op: &Op<'_>| op.results().any(|it| exposed.contains(&it.id()));
    let written: FxHashSet<_> =
        handles.iter().filter(|it| is_exposed(&it.0)).map(|it| &it.1).collect();
    for (op, key) in &handles {
        initialize(runtime, key.clone(), *op, !is_any_written && !written.contains(key));
    }
}

/// The handles that may reach an op which does more than read them or pass them on.
fn exposed_handles(graph: &Graph) -> FxHashSet<ValueId> {
    let is_handle =
        |it: &ValueId| !graph.ty(*it).is_ok_and(|ty| ty.dtype() != Some(DType::Resource));
    let (mut origins, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
    let mut link = |from: &[ValueId], to: &[ValueId]| {
        let pairs = from.iter().zip(to).filter(|(from, _)| is_handle(from));
        pairs.for_each(|(&from, &to)| origins.entry(to).or_default().push(from));
    };
    let arguments = |body: Block<'_>| Vec::from_iter(body.arguments().iter().map(|it| it.id()));
    let returned =
        |body: Block<'_>| needed::end_of(body).map_or(Vec::new(), |it| it.operands().into());
    for op in graph.ops().filter(|&op| !only_reads(op) && op.builtin() != Some(Builtin::Return)) {
        let (operands, results) =
            (op.operands(), || Vec::from_iter(op.results().map(|it| it.id())));
        match needed::callees(op) {
            Ok(Some(flow)) => {
                let is_loop = matches!(flow, Flow::Loop { .. });
                // What a loop's body gives goes where its operands went.
                if let Flow::Loop { condition, body } = flow {
                    [condition, body].iter().for_each(|&it| link(&returned(body), &arguments(it)));
                }
                link(if is_loop { operands } else { &[] }, &results());
                for body in flow.bodies() {
                    link(&operands[flow.first_argument()..], &arguments(body));
                    link(&returned(body), &results());
                }
            }
            _ if is_identity(op) => link(operands, &results()),
            _ => pending.extend(operands.iter().copied().filter(is_handle)),
        }
    }
    let mut exposed = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if exposed.insert(value) {
            pending.extend(origins.remove(&value).unwrap_or_default());
        }
    }
    exposed
}
