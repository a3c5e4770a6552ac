//! The passes into, within and out of the `tf_executor` dialect.

use crate::liveness::Live;
use crate::{Body, BreakUpIslands, ExecutorToFunctional, FunctionPass, FunctionalToExecutor};
use crate::{GraphPruning, Pass, PassContext, SplitIntoIslandPerOp};
use opsmith_generated::{tf, tf_executor};
use opsmith_ir::mlir::Attribute;
use opsmith_ir::{
    AttrValue, Builtin, Graph, Islands, Op, Result, Rewriter, Tensor, Value, ValueId, Verbatim,
};
use rustc_hash::FxHashSet;

impl FunctionPass for FunctionalToExecutor {
    fn run_on<'a>(&self, body: Body<'a>, rewriter: &mut Rewriter<'a>) -> Result<()> {
        let mut ops = body.ops();
        let is_plain = matches!(body, Body::Block(it) if it.region().blocks().len() == 1);
        let end = ops.pop().filter(|end| end.builtin() == Some(Builtin::Return));
        let Some(end) = end.filter(|_| is_plain && !rewriter.is_dataflow()) else {
            return body.visit(rewriter, &mut Verbatim);
        };
        rewriter.set_dataflow(true);
        let types = end.operand_types()?.into_iter().cloned().collect::<Vec<_>>();
        let region = rewriter.region(&[], |rewriter, _| {
            ops.iter().try_for_each(|&op| rewriter.copy(op).map(drop))?;
            tf_executor::yield_(rewriter.operands(end)?).build(rewriter).map(drop)
        })?;
        let island = tf_executor::island([] as [Value; 0], &types, region).build(rewriter)?;
        let copy = rewriter.mapping(end.operands(), &island.outputs, |it| it.copy(end))?;
        if types.is_empty() {
            let island = rewriter.graph().producer(island.control)?.id();
            rewriter.order(copy, [island]);
        }
        Ok(())
    }
}

impl FunctionPass for ExecutorToFunctional {
    fn run_on<'a>(&self, body: Body<'a>, rewriter: &mut Rewriter<'a>) -> Result<()> {
        let is_tensorflow = |op: Op| op.is_executor() || op.full_name().starts_with("tf.");
        match body {
            Body::Nodes(graph) if graph.top_level().any(is_tensorflow) => {
                entry_function(body, rewriter)
            }
            Body::Nodes(_) => body.visit(rewriter, &mut Verbatim),
            Body::Block(_) => {
                rewriter.set_dataflow(false);
                body.visit(rewriter, &mut Islands::new().opening_graphs())
            }
        }
    }
}

/// Adds a function from the placeholders to the fetches, which runs the nodes that those need.
fn entry_function<'a>(body: Body<'a>, rewriter: &mut Rewriter<'a>) -> Result<()> {
    let (graph, live) = (rewriter.source(), Live::by_edges(rewriter, |_| false));
    let needed = body.ops().into_iter().filter(|&op| live.contains(op));
    let (inputs, steps): (Vec<_>, Vec<_>) = needed.partition(|op| op.is(tf::PlaceholderView::DEF));
    let fed: Vec<ValueId> = inputs.iter().flat_map(|op| op.results()).map(Into::into).collect();
    let types =
        fed.iter().map(|&it| graph.written_type(it).cloned()).collect::<Result<Vec<_>>>()?;
    let (name, mut outputs) = (
        rewriter.free_symbol(steps.first().copied().unwrap_or_else(|| inputs[0]), "main"),
        Vec::new(),
    );
    let function = rewriter.function(&name, &types, |rewriter, arguments| {
        fed.iter().zip(arguments).for_each(|(&old, &new)| rewriter.map(old, new));
        let mut islands = Islands::new().opening_graphs();
        steps.iter().try_for_each(|&op| rewriter.visit(op, &mut islands))?;
        let mut results = Vec::new();
        for op in graph.ops().filter(|&op| rewriter.is_kept(op)).collect::<Vec<_>>() {
            let (name, len) = (op.name(), op.results().len());
            results.extend(rewriter.values(op.results())?);
            // A node that gives nothing is run by fetching a result that has its name.
            if len == 0 {
                results.push(tf::constant(Tensor::scalar(true)).build(rewriter)?.into_dyn());
            }
            outputs.extend(
                (0..len.max(1))
                    .map(|at| if len > 1 { format!("{name}_{at}") } else { name.into() }),
            );
        }
        Ok(results)
    })?;
    let inputs = inputs.iter().map(|op| op.name().to_owned()).collect();
    let names = [("inputs", inputs), ("outputs", outputs)]
        .map(|(side, names): (_, Vec<_>)| (side.into(), Attribute::String(names.join(",").into())));
    let attrs = rewriter.graph().attrs_mut(function)?;
    attrs.remove("sym_visibility");
    attrs.set(
        "tf.entry_function",
        AttrValue::Foreign(Attribute::Dictionary(names.into()).to_string()),
    );
    Ok(())
}

impl Pass for BreakUpIslands {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        context.rewriter(graph)?.run(&mut Islands::new())
    }
}

impl Pass for SplitIntoIslandPerOp {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        context.rewriter(graph)?.run(&mut Islands::new().chaining_effects())
    }
}

impl Pass for GraphPruning {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        let preserved: FxHashSet<_> = self.ops_to_preserve.iter().map(String::as_str).collect();
        // The ops of other dialects at the top level are no graph's nodes.
        let is_foreign = |op: Op| {
            op.holder().is_none()
                && !op.is_executor()
                && !op.full_name().starts_with("tf.")
                && op.has_effects()
        };
        let rewriter = context.rewriter(graph)?;
        let live =
            Live::by_edges(&rewriter, |op| preserved.contains(op.full_name()) || is_foreign(op));
        rewriter.run(&mut |_: &mut Rewriter, op: Op| Ok(!live.contains(op)))
    }
}
