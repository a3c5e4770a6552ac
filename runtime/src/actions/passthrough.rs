//! `MlirPassthroughOp`, which runs its module in a session of its own.

use super::{Action, Family, State, Use};
use crate::session::{Session, lock};
use opsmith_generated::tf;
use opsmith_ir::{Graph, Registry};
use opsmith_model::words::commas;
use opsmith_model::{BStr, DType, Error, Result, Type, ensure};
use std::sync::Arc;

/// How many modules may enclose one another.
const MAX_NESTING: usize = 8;
/// How many modules are remembered.
const MAX_MODULES: usize = 64;
const NAME: &str = "tf.MlirPassthroughOp";
const ENTRY: &str = "main";

pub(super) const OPS: Family = Family { only: None, ops: &[(NAME, prepare)] };

fn prepare(op: &Use<'_>) -> Result<Action> {
    let session = checked(op)?;
    Ok(Action::of_any(move |operands, scope| {
        let results = session.run().within(scope.limits).call(ENTRY, &*operands);
        results.map(Into::into).map_err(in_module)
    }))
}

/// Checks the module of an op that has one.
pub(crate) fn module(op: &Use<'_>) -> Result<()> {
    if op.def.full_name() == NAME { checked(op).map(drop) } else { Ok(()) }
}

fn in_module(error: Error) -> Error {
    error.within("`mlir_module`")
}

fn checked(op: &Use<'_>) -> Result<Arc<Session>> {
    let session = load(op, op.attr("mlir_module")?).map_err(in_module)?;
    let signature = session.graph().function_named(ENTRY).map_err(in_module)?.signature()?;
    let sides = [("Tinputs", "takes", signature.inputs), ("Toutputs", "gives", signature.results)];
    for (attr, verb, types) in sides {
        let dtypes: Vec<DType> = op.attr(attr)?;
        let agrees = types.iter().map(Type::dtype).eq(dtypes.iter().copied().map(Some));
        ensure!(agrees, "`{attr}` is {dtypes:?}, but `@{ENTRY}` {verb} ({})", commas(&types));
    }
    Ok(session)
}

fn load(op: &Use<'_>, text: &BStr) -> Result<Arc<Session>> {
    let state = &op.runtime.state;
    if let Some(session) = lock(&state.modules).get(text) {
        return Ok(Arc::clone(session));
    }
    ensure!(state.nesting < MAX_NESTING, "modules nest past the limit of {MAX_NESTING}");
    let source = str::from_utf8(text).map_err(Error::invalid)?;
    let graph = Graph::from_mlir(source, &Registry::of(&[&tf::DIALECT])?)?;
    let graph = opsmith_passes::lower(&graph)?.unwrap_or(graph);
    let runtime = op.runtime.with_state(State::inside(state));
    Error::all(runtime.lacks(graph.ops())).map_or(Ok(()), Err)?;
    let session = Arc::new(Session::new(runtime, graph));
    let mut modules = lock(&state.modules);
    if modules.len() == MAX_MODULES {
        modules.clear();
    }
    modules.insert(text.into(), Arc::clone(&session));
    Ok(session)
}
