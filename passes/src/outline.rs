//! `tf-region-control-flow-to-functional`

use crate::canonicalize::{constant, forward::casts_handle};
use crate::context::outwards;
use crate::functional::{Chooser, conditional, repetition};
use crate::regions::{arguments, is_region_flow, result_types, succeed};
use crate::{Pass, PassContext, RegionsToFunctional};
use opsmith_generated::tf;
use opsmith_ir::{AttrValue, Block, Call, Fact, Flow, FuncRef, Graph, Op, Result};
use opsmith_ir::{Rewriter, Type, Value, ValueId, Visitor};

impl Pass for RegionsToFunctional {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        context.rewriter(graph)?.run(&mut Outliner)
    }
}

struct Outliner;

impl<'a> Visitor<'a> for Outliner {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        match op.flow().filter(|_| is_region_flow(op)) {
            Some(Flow::Branch(branches)) => {
                rewriter.replace(op, |it, operands| branch(it, op, &branches, operands[0]))?;
            }
            Some(Flow::Loop { condition, body }) => {
                rewriter.replace(op, |it, operands| repeat(it, op, [condition, body], operands))?;
            }
            _ if casts_handle(op) => rewriter.replace(op, |_, operands| Ok(operands.into()))?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn branch<'a>(
    rewriter: &mut Rewriter<'a>,
    op: Op<'a>,
    branches: &[Block<'a>],
    chooser: Value,
) -> Result<Vec<Value>> {
    let calls = branches.iter().map(|&it| only_call(it)).collect::<Option<Vec<_>>>();
    let (functions, inputs) = match calls.filter(|all| all.iter().all(|it| it.1 == all[0].1)) {
        Some(calls) => (calls.iter().map(|it| it.0.clone()).collect(), calls[0].1.to_vec()),
        None => {
            let (inputs, mut functions) = (captures(op), Vec::new());
            for (position, &block) in branches.iter().enumerate() {
                let role = if Chooser::of(op) == Chooser::Flag {
                    ["then", "else"][position].into()
                } else {
                    format!("branch{position}")
                };
                functions.push(outline(rewriter, (op, &role), block, &inputs, block.passed())?);
            }
            (functions, inputs)
        }
    };
    let call = conditional(Chooser::of(op), &functions, op.has_effects());
    let call = call.operand(chooser).operands(rewriter.values(inputs)?);
    succeed(rewriter, op, giving(call, result_types(op)?))
}

fn repeat<'a>(
    rewriter: &mut Rewriter<'a>,
    op: Op<'a>,
    [condition, body]: [Block<'a>; 2],
    operands: &[Value],
) -> Result<Vec<Value>> {
    let existing =
        |block| only_call(block).filter(|it| it.1 == arguments(block)).map(|it| it.0.clone());
    let (cond, step, captured) = match existing(condition).zip(existing(body)) {
        Some((cond, step)) => (cond, step, Vec::new()),
        None => {
            let captured = captures(op);
            let cond =
                outline(rewriter, (op, "cond"), condition, &captured, &condition.passed()[..1])?;
            let results = [body.passed(), &captured].concat();
            (cond, outline(rewriter, (op, "body"), body, &captured, &results)?, captured)
        }
    };
    let mut types = result_types(op)?;
    for &value in &captured {
        types.push(op.graph().written_type(value)?.clone());
    }
    let call = repetition(cond, step, op.has_effects());
    let call = call.operands([operands, &rewriter.values(captured)?].concat());
    let mut results = succeed(rewriter, op, giving(call, types))?;
    results.truncate(operands.len());
    Ok(results)
}

fn giving(call: Call<ValueId>, types: Vec<Type>) -> Call<ValueId> {
    let shapes: AttrValue = types.iter().map(|ty| ty.shape().clone()).collect();
    call.attr("output_shapes", shapes).result_types(0, types)
}

/// The function and the arguments, if a region only yields the results of one call.
fn only_call<'a>(block: Block<'a>) -> Option<(&'a FuncRef, &'a [ValueId])> {
    let (call, mut ops) = (block.ops().next()?, block.ops().skip(1));
    let mut results: Vec<_> = call.results().map(Value::id).collect();
    let is_condition = block.region().holder()?.is(tf::WhileRegionView::DEF)
        && block.region().holder()?.regions()[0] == block.region().id();
    if let Some(to_bool) =
        ops.clone().next().filter(|it| is_condition && it.is(tf::ToBoolView::DEF))
    {
        (to_bool.operands() == results).then(|| ops.next())?;
        results = to_bool.results().map(Value::id).collect();
    }
    let is_call = matches!(call.flow(), Some(Flow::Call(_)));
    let is_all = is_call && ops.len() == 1 && block.passed() == results;
    call.callees().next().filter(|_| is_all).map(|function| (function, call.operands()))
}

/// A small constant is copied into a function, where inference can use it. One at the top level is
/// not, as it may be fed.
fn copied(op: Op<'_>, value: ValueId) -> Option<&opsmith_ir::Tensor> {
    let producer = op.graph().producer(value).ok().filter(|it| it.controls().is_empty())?;
    let is_in_function = outwards(producer).any(|it| it.symbol().is_some());
    constant(producer).filter(|tensor| is_in_function && tensor.len() <= Fact::MAX_INTS)
}

/// The values from outside that an op's functions must be passed.
fn captures(op: Op<'_>) -> Vec<ValueId> {
    let graph = op.graph();
    let is_own = |value| {
        graph
            .block_of(value)
            .ok()
            .flatten()
            .and_then(|it| it.region().holder())
            .is_some_and(|it| it.id() == op.id())
    };
    let mut captures = graph.captures(op.children());
    captures.retain(|&value| !is_own(value) && copied(op, value).is_none());
    captures
}

/// Adds a function that does what `block` does. It takes the block's arguments, and then `captured`.
fn outline<'a>(
    rewriter: &mut Rewriter<'a>,
    (op, role): (Op<'a>, &str),
    block: Block<'a>,
    captured: &[ValueId],
    results: &[ValueId],
) -> Result<FuncRef> {
    let stem = op.name().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name = rewriter.free_symbol(op, &format!("{stem}_{role}"));
    let (inputs, graph) = ([&arguments(block), captured].concat(), op.graph());
    let types =
        inputs.iter().map(|&it| graph.written_type(it).cloned()).collect::<Result<Vec<_>>>()?;
    let constants =
        graph.captures(block.ops()).into_iter().filter_map(|it| Some((it, copied(op, it)?)));
    let (mut old, tensors): (Vec<_>, Vec<_>) = constants.unzip();
    old.extend(inputs);
    rewriter.function(&name, &types, |rewriter, arguments| {
        let copies = tensors.into_iter().map(|it| tf::constant(it.clone()).build(rewriter));
        let new = [&copies.collect::<Result<Vec<_>>>()?, arguments].concat();
        rewriter.mapping(&old, &new, |rewriter| {
            let mut ops = block.ops().take(block.ops().len() - 1);
            ops.try_for_each(|op| rewriter.visit(op, &mut Outliner))?;
            rewriter.values(results.iter().copied())
        })
    })?;
    Ok(FuncRef::from(&*name))
}
