//! Conditionals and loops, built from closures.
//!
//! A closure builds its ops in the graph that it is given, and may use any value from around it.
//! It becomes a function of the graph. Values come and go as tuples, or as vectors of `Dyn` ones.

use crate::functional::{Chooser, conditional, repetition};
use opsmith_ir::{Call, Closed, Closure, Context, Element, Graph, OperandList, Result};
use opsmith_ir::{Shape, Type, TypeList, Value, ValueId};
use opsmith_model::words::commas;
use opsmith_model::{bail, ensure};

/// What `then` gives if `condition` is true, and otherwise what `otherwise` gives. Only one runs.
pub fn cond<T: Element, L: TypeList, A: OperandList<L, ValueId>, B: OperandList<L, ValueId>>(
    graph: &mut Graph,
    condition: Value<T>,
    then: impl FnOnce(&mut Graph) -> Result<A>,
    otherwise: impl FnOnce(&mut Graph) -> Result<B>,
) -> Result<L::Of<ValueId>> {
    let closures = vec![("then", branch(graph, then)?), ("else", branch(graph, otherwise)?)];
    choose::<L>(graph, (Chooser::Flag, condition.id()), closures)
}

/// What the branch at `index` gives, or the last one if there is none there. `build` is called
/// with the position of each of the `branches`.
pub fn switch_case<L: TypeList, R: OperandList<L, ValueId>>(
    graph: &mut Graph,
    index: Value<i32>,
    branches: usize,
    mut build: impl FnMut(&mut Graph, usize) -> Result<R>,
) -> Result<L::Of<ValueId>> {
    let closures = (0..branches).map(|at| Ok(("branch", branch(graph, |graph| build(graph, at))?)));
    let closures = closures.collect::<Result<Vec<_>>>()?;
    choose::<L>(graph, (Chooser::Index, index.id()), closures)
}

/// Starts from `initial`, and applies `body` for as long as `condition` holds. The values keep
/// their dtypes, but their shapes may change.
pub fn while_loop<L: TypeList, R: OperandList<L, ValueId>>(
    graph: &mut Graph,
    initial: impl OperandList<L, ValueId>,
    condition: impl FnOnce(&mut Graph, L::Of<ValueId>) -> Result<Value<bool>>,
    body: impl FnOnce(&mut Graph, L::Of<ValueId>) -> Result<R>,
) -> Result<L::Of<ValueId>> {
    let initial = values(graph, initial)?;
    let types = unshaped(graph, &initial)?;
    let typed = |values: &[Value]| L::assume::<ValueId>(values.iter().map(|it| it.id()));
    let condition =
        graph.closure(&types, |graph, it| Ok(vec![condition(graph, typed(it))?.into_dyn()]))?;
    let mut body = graph
        .closure(&types, |graph, it| body(graph, typed(it)).and_then(|it| values(graph, it)))?;
    let given = unshaped(graph, body.results())?;
    ensure!(given == types, "the body takes ({}), but gives ({})", commas(&types), commas(&given));
    body.returns_captures = true;
    let closed = graph.close(vec![("cond", condition), ("body", body)])?;
    let (condition, body) = (closed.functions[0].clone(), closed.functions[1].clone());
    let call = repetition(condition, body, closed.has_effects);
    let call = call.operands([&initial[..], &closed.captures].concat());
    Ok(L::assume::<ValueId>(finish(graph, &closed, call)?.into_iter().take(initial.len())))
}

fn values<L>(graph: &Graph, list: impl OperandList<L, ValueId>) -> Result<Vec<Value>> {
    list.into_handles().into_iter().map(|id| graph.typed(id)).collect()
}

fn unshaped(graph: &Graph, values: &[Value]) -> Result<Vec<Type>> {
    let unshaped = |&value: &Value| match graph.ty(value)? {
        Type::Tensor(dtype, _) => Ok(Type::Tensor(*dtype, Shape::UNKNOWN)),
        other => bail!("{other} is not the type of a tensor"),
    };
    values.iter().map(unshaped).collect()
}

fn branch<L, R: OperandList<L, ValueId>>(
    graph: &mut Graph,
    build: impl FnOnce(&mut Graph) -> Result<R>,
) -> Result<Closure> {
    graph.closure(&[], |graph, _| build(graph).and_then(|results| values(graph, results)))
}

fn common_types(graph: &Graph, branches: &[(&str, Closure)]) -> Result<Vec<Type>> {
    let mut each = branches.iter().map(|(_, branch)| unshaped(graph, branch.results()));
    let Some(first) = each.next().transpose()? else { bail!("there must be a branch") };
    for other in each {
        let other = other?;
        ensure!(other == first, "the branches give ({}) and ({})", commas(&first), commas(&other));
    }
    Ok(first)
}

fn choose<L: TypeList>(
    graph: &mut Graph,
    (chooser, value): (Chooser, ValueId),
    branches: Vec<(&str, Closure)>,
) -> Result<L::Of<ValueId>> {
    let (types, closed) = (common_types(graph, &branches)?, graph.close(branches)?);
    let call = conditional(chooser, &closed.functions, closed.has_effects);
    let call = call.operand(value).operands(closed.captures.clone()).result_types(0, types);
    Ok(L::assume::<ValueId>(finish(graph, &closed, call)?.into_iter()))
}

fn finish(graph: &mut Graph, closed: &Closed, call: Call<ValueId>) -> Result<Vec<ValueId>> {
    let mut place = closed.controls.iter().fold(graph.place(), |place, &op| place.after(op));
    Ok(place.apply(call)?.into_vec())
}
