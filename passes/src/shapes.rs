//! `tf-shape-inference`

use crate::context::outwards;
use crate::regions::arguments;
use crate::{Pass, PassContext, ShapeInference};
use opsmith_ir::{
    AttrValue, Block, Builtin, Context, Flow, Graph, Op, Result, Rewriter, Signature, Type, Value,
    ValueId, Visitor,
};
use opsmith_model::{ArgDef, ArgType};

impl Pass for ShapeInference {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        let (facts, mut rewriter) = (graph.infer_shapes(), context.rewriter(graph)?);
        let is_tensorflow = graph.ops().any(|op| op.full_name().starts_with("tf."));
        for op in graph.ops().filter(|&op| is_tensorflow && takes_any_types(op)) {
            let entries = op.held().filter_map(|region| region.blocks().next());
            for value in op.results().map(Value::id).chain(entries.flat_map(arguments)) {
                let ty = facts.ty(value)?;
                if ty != graph.written_type(value)? {
                    rewriter.refine(value, ty.clone());
                }
            }
        }
        for (result, &passed) in graph.ops().flat_map(|op| op.results().zip(op.passed_out())) {
            let ty = rewriter.written_type(passed)?.clone();
            rewriter.refine(result, ty);
        }
        rewriter.run(&mut Signatures)
    }
}

/// Whether an op is valid with any types that inference finds. Another dialect's op may tie its
/// types to others in C++, and so may the branches between blocks.
fn takes_any_types(op: Op<'_>) -> bool {
    let is_tensor = |arg: &ArgDef| !matches!(arg.ty, ArgType::Constraint(_));
    let is_known = op.builtin().is_some()
        || (!op.is_opaque()
            && op
                .definition()
                .is_ok_and(|def| def.outputs.iter().all(is_tensor) && def.regions.is_empty()))
        || op.flow().is_some();
    is_known && outwards(op).flat_map(Op::held).all(|region| region.blocks().len() <= 1)
}

/// Keeps functions, and the calls that must have their very types, in step with the bodies.
struct Signatures;

fn signature<'a>(rewriter: &Rewriter<'a>, body: Block<'a>) -> Result<Signature> {
    let types = |values: &[ValueId]| -> Result<Vec<Type>> {
        values.iter().map(|&value| rewriter.written_type(value).cloned()).collect()
    };
    Ok(Signature { inputs: types(&arguments(body))?, results: types(body.passed())? })
}

fn returns(body: &Block<'_>) -> bool {
    let end = body.ops().next_back().and_then(Op::builtin);
    body.region().blocks().len() == 1 && end == Some(Builtin::Return)
}

impl<'a> Visitor<'a> for Signatures {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        let Some(builtin) = op.builtin() else { return Ok(false) };
        match (builtin, op.flow(), op.body().filter(returns)) {
            (Builtin::Function, _, Some(body)) => {
                let ty = signature(rewriter, body)?.to_mlir()?.to_string();
                let copy = rewriter.copy_with(op, self)?;
                rewriter.graph().attrs_mut(copy)?.set("function_type", AttrValue::Foreign(ty));
            }
            (Builtin::Call, Some(Flow::Call(body)), _) if returns(&body) => {
                let Signature { inputs, results } = signature(rewriter, body)?;
                rewriter.replace(op, |rewriter, operands| {
                    let operands =
                        operands.iter().zip(&inputs).map(|(&it, ty)| rewriter.retyped(it, ty));
                    let mut call =
                        op.definition()?.call().operands(operands.collect::<Result<Vec<_>>>()?);
                    call.attrs = op.stored_attrs().clone();
                    let made = rewriter.apply(call.result_types(0, results))?.done();
                    Ok(rewriter.graph().op(made)?.results().collect())
                })?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
