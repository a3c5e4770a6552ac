//! `tf-functional-control-flow-to-regions`, and building ops that hold regions.

use crate::functional::Chooser;
use crate::{FunctionalToRegions, Pass, PassContext};
use opsmith_generated::tf;
use opsmith_ir::{AttrValue, Block, Call, Context, DType, Flow, FuncRef, Graph, Op, RegionId};
use opsmith_ir::{Result, Rewriter, Shape, Type, Value, ValueId};
use opsmith_model::Trait;

impl Pass for FunctionalToRegions {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        to_regions(graph, context, |_| true)
    }
}

/// Whether an op is an `IfRegion`, `CaseRegion` or `WhileRegion`.
pub(crate) fn is_region_flow(op: Op<'_>) -> bool {
    !op.regions().is_empty() && matches!(op.flow(), Some(Flow::Branch(_) | Flow::Loop { .. }))
}

/// Gives regions to the conditionals and loops that are `chosen`.
pub(crate) fn to_regions<'a>(
    graph: &'a Graph,
    context: &PassContext<'_>,
    chosen: fn(Op<'_>) -> bool,
) -> Result<Graph> {
    context
        .rewriter(graph)?
        .run(&mut |rewriter: &mut Rewriter<'a>, op| convert(rewriter, op, chosen))
}

fn convert<'a>(
    rewriter: &mut Rewriter<'a>,
    op: Op<'a>,
    chosen: fn(Op<'_>) -> bool,
) -> Result<bool> {
    match op.flow().filter(|_| op.runs_functions() && chosen(op)) {
        Some(Flow::Branch(_)) => rewriter.replace(op, |it, operands| branch(it, op, operands))?,
        Some(Flow::Loop { condition, .. }) => {
            rewriter.replace(op, |it, operands| repeat(it, op, condition, operands))?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn branch<'a>(rewriter: &mut Rewriter<'a>, op: Op<'a>, operands: &[Value]) -> Result<Vec<Value>> {
    let (types, is_if) = (result_types(op)?, Chooser::of(op) == Chooser::Flag);
    let chooser = if is_if { flag(rewriter, operands[0])? } else { operands[0] };
    let regions = op.callees().map(|function| {
        yielding(rewriter, &[], |it, _| call(it, op, function, &operands[1..], &types))
    });
    let regions = regions.collect::<Result<Vec<_>>>()?;
    let def = if is_if { tf::IfRegionView::DEF } else { tf::CaseRegionView::DEF };
    let built = def.call().operand(chooser).result_types(0, types).regions(&regions);
    succeed(rewriter, op, built.attr("is_stateless", !op.has(Trait::Stateful)))
}

fn repeat<'a>(
    rewriter: &mut Rewriter<'a>,
    op: Op<'a>,
    condition: Block<'a>,
    operands: &[Value],
) -> Result<Vec<Value>> {
    let (types, functions) = (result_types(op)?, Vec::from_iter(op.callees()));
    let decided = condition.passed().iter().map(|&it| op.graph().written_type(it).cloned());
    let decided = decided.collect::<Result<Vec<_>>>()?;
    let cond = yielding(rewriter, &types, |rewriter, values| {
        let decided = call(rewriter, op, functions[0], values, &decided)?;
        decided.into_iter().map(|value| flag(rewriter, value)).collect()
    })?;
    let body = yielding(rewriter, &types, |it, values| call(it, op, functions[1], values, &types))?;
    let built = tf::WhileRegionView::DEF.call().operands(operands).result_types(0, types);
    // The types of the results hold in every iteration, but those of the operands may not.
    let built = built.regions(&[cond, body]).attr("shape_invariant", true);
    succeed(rewriter, op, built.attr("is_stateless", !op.has(Trait::Stateful)))
}

/// A value as the scalar truth value that a region op takes.
fn flag(rewriter: &mut Rewriter<'_>, value: Value) -> Result<Value> {
    if *rewriter.graph().written_type(value)? == Type::Tensor(DType::Bool, Shape::scalar()) {
        return Ok(value);
    }
    Ok(tf::to_bool(value).build(rewriter)?.into_dyn())
}

/// Calls one of the functions of `op`.
pub(crate) fn call(
    rewriter: &mut Rewriter<'_>,
    op: Op<'_>,
    function: &FuncRef,
    arguments: &[Value],
    results: &[Type],
) -> Result<Vec<Value>> {
    let def = match op.has_effects() {
        true => tf::StatefulPartitionedCallView::DEF,
        false => tf::PartitionedCallView::DEF,
    };
    let call = def.call().operands(arguments).attr("f", function.clone());
    let made = rewriter.apply(call.result_types(0, results.to_vec()))?.done();
    Ok(rewriter.graph().op(made)?.results().collect())
}

/// Makes a region that yields what `fill` gives.
pub(crate) fn yielding<'a>(
    rewriter: &mut Rewriter<'a>,
    arguments: &[Type],
    fill: impl FnOnce(&mut Rewriter<'a>, &[Value]) -> Result<Vec<Value>>,
) -> Result<RegionId> {
    rewriter.region(arguments, |rewriter, arguments| {
        tf::yield_(fill(rewriter, arguments)?).build(rewriter).map(drop)
    })
}

/// Adds the successor of `op`. It takes over the attrs that it has not been given, unless they
/// belong to the definition of `op` alone.
pub(crate) fn succeed(
    rewriter: &mut Rewriter<'_>,
    op: Op<'_>,
    mut call: Call<ValueId>,
) -> Result<Vec<Value>> {
    let (old, mut others) = (op.definition()?, Vec::<(String, AttrValue)>::new());
    for (name, value) in op.stored_attrs().iter() {
        match (old.attr(name), call.def.attr(name)) {
            (Some(_), Some(_)) if call.attrs.get(name).is_none() => {
                call.attrs.set(name.to_owned(), value.clone())
            }
            // Such an attr is about positions, which have changed.
            (None, None) if name != "_output_shapes" => others.push((name.into(), value.clone())),
            _ => {}
        }
    }
    let (made, graph) = (rewriter.apply(call)?.done(), rewriter.graph());
    if !graph.op(made)?.regions().is_empty() && !graph.op(made)?.has_effects() {
        others.push(("is_stateless".into(), true.into()));
    }
    for (name, value) in others {
        graph.attrs_mut(made)?.set(name, value);
    }
    Ok(graph.op(made)?.results().collect())
}

pub(crate) fn arguments(block: Block<'_>) -> Vec<ValueId> {
    block.arguments().iter().map(|it| it.id()).collect()
}

pub(crate) fn result_types(op: Op<'_>) -> Result<Vec<Type>> {
    Ok(op.result_types()?.into_iter().cloned().collect())
}

pub(crate) fn argument_types(block: Block<'_>) -> Result<Vec<Type>> {
    let holder = block.region().holder();
    let typed = holder.into_iter().flat_map(|op| {
        block.arguments().iter().map(move |&it| op.graph().written_type(it).cloned())
    });
    typed.collect()
}
