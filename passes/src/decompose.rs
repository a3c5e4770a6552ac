//! `decompose`: the ops that TensorFlow lacks become those that their bodies are made of.

use crate::{Decompose, Pass, PassContext};
use opsmith_ir::{Graph, Op, Result, Rewriter, Sketch, Value, ValueId};
use rustc_hash::FxHashMap;

impl Pass for Decompose {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        fn visit<'a>(rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
            if !is_decomposed(op) {
                return Ok(false);
            }
            let replaced = rewriter.replace(op, |rewriter, operands| {
                let graph = rewriter.graph();
                let results = expand(graph, op, operands.iter().map(|it| it.id()).collect())?;
                results.into_iter().map(|result| graph.typed(result)).collect()
            });
            replaced.map(|()| true)
        }
        context.rewriter(graph)?.run(&mut visit)
    }
}

fn is_decomposed(op: Op<'_>) -> bool {
    op.is_bound() && op.definition().is_ok_and(|def| def.any_body().is_some() && !def.is_stock())
}

/// Builds the body of `op` on these operands, down to ops that have none or are TensorFlow's.
fn expand(graph: &mut Graph, op: Op<'_>, operands: Vec<ValueId>) -> Result<Vec<ValueId>> {
    let sketch = Sketch::of_body(op.definition()?, &op.bind()?, &op.graph().facts(op.operands())?)?;
    let mut values = sketch.inputs().iter().copied().zip(operands).collect();
    rebuild_as_stock(graph, &sketch.ops(), &mut values)?;
    Ok(sketch.outputs().iter().map(|output| values[output]).collect())
}

/// Builds ops again, decomposed. `values` has what they read, and gets what they give.
pub(crate) fn rebuild_as_stock(
    graph: &mut Graph,
    ops: &[Op<'_>],
    values: &mut FxHashMap<ValueId, ValueId>,
) -> Result<()> {
    for &op in ops {
        match op.operands().iter().map(|operand| values.get(operand).copied()).collect() {
            Some(operands) if is_decomposed(op) => {
                values.extend(op.results().map(Value::id).zip(expand(graph, op, operands)?));
            }
            _ => op.rebuild(graph, values).map(drop)?,
        }
    }
    Ok(())
}
