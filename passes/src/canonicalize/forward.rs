//! Values that only pass through an identity, a conditional or a loop.

use crate::regions::{argument_types, is_region_flow, result_types, succeed, yielding};
use opsmith_generated::tf;
use opsmith_ir::{
    DType, Flow, Graph, Op, Origins, Result, Rewriter, Type, Value, ValueId, Visitor,
};

/// Finds the copies that their origins can stand for.
pub(crate) struct Forwarder {
    origins: Origins,
    is_chosen: fn(&Graph, Value) -> bool,
}

impl Forwarder {
    /// Only the values that are chosen count as copies.
    pub fn new(graph: &Graph, is_chosen: fn(&Graph, Value) -> bool) -> Self {
        Self { origins: Origins::new(graph, |op| is_identity(op) || is_region_flow(op)), is_chosen }
    }

    fn origin(&self, graph: &Graph, value: Value) -> Option<ValueId> {
        Some(self.origins.of(value))
            .filter(|&it| it != value.id() && (self.is_chosen)(graph, value))
    }

    /// For each result of a conditional or a loop, the value that it only passes through.
    pub fn passed(&self, op: Op<'_>) -> Vec<Option<ValueId>> {
        let results = op.results().filter(|_| !op.regions().is_empty());
        results.map(|it| self.origin(op.graph(), it)).collect()
    }

    /// Has the operands of an identity stand for it, and says whether it was one.
    pub fn bypass<'a>(&self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        let is_copy =
            op.results().len() > 0 && op.results().all(|it| self.origin(op.graph(), it).is_some());
        if !is_copy || !op.regions().is_empty() || rewriter.is_kept(op) {
            return Ok(false);
        }
        rewriter.replace(op, |_, operands| Ok(operands.into())).map(|()| true)
    }
}

impl<'a> Visitor<'a> for Forwarder {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        Ok(self.bypass(rewriter, op)? || drop_passed(rewriter, op, self.passed(op), self)?)
    }
}

/// Whether an op is a `Cast` between two types of handles, which TensorFlow's passes put in regions.
pub(crate) fn casts_handle(op: Op<'_>) -> bool {
    let dtype = |value| op.graph().ty(value).ok().and_then(Type::dtype);
    op.is(tf::CastView::DEF)
        && op.operands().iter().zip(op.results()).any(|(&from, to)| {
            matches!(dtype(from), Some(DType::Resource | DType::Variant))
                && dtype(from) == dtype(to.id())
        })
}

/// Whether an op does nothing but give its operands: it moves none to a device, and waits for nothing.
fn is_identity(op: Op<'_>) -> bool {
    let graph = op.graph();
    let is_flag = || op.operand_types() == op.result_types();
    let gives_operands = op.is(tf::IdentityView::DEF)
        || op.is(tf::IdentityNView::DEF)
        || (op.is(tf::ToBoolView::DEF) && is_flag())
        || casts_handle(op);
    let stays = |&value: &ValueId| graph.producer(value).is_ok_and(|it| it.device() == op.device());
    gives_operands
        && op.controls().is_empty()
        && (op.operands().len() == 1 || !op.is_in_dataflow())
        && op.stored_attrs().iter().all(|(name, _)| ["_output_shapes", "Truncate"].contains(&name))
        && (op.device().is_empty() || op.operands().iter().all(stays))
        && (!op.has_effects() || casts_handle(op))
}

/// Builds a conditional or a loop again without the results that it only passes through. Says
/// whether it has any.
pub(crate) fn drop_passed<'a>(
    rewriter: &mut Rewriter<'a>,
    op: Op<'a>,
    origins: Vec<Option<ValueId>>,
    visitor: &mut impl Visitor<'a>,
) -> Result<bool> {
    let Some(flow) = origins.iter().any(Option::is_some).then(|| op.flow()).flatten() else {
        return Ok(false);
    };
    fn computed<T: Clone>(all: &[T], origins: &[Option<ValueId>]) -> Vec<T> {
        all.iter().zip(origins).filter(|it| it.1.is_none()).map(|it| it.0.clone()).collect()
    }
    // Puts the values that are still computed among those that are passed through.
    let spread = |computed: &[Value], through: &[Option<Value>]| -> Vec<Value> {
        let mut computed = computed.iter().copied();
        through.iter().filter_map(|it| it.or_else(|| computed.next())).collect()
    };
    rewriter.replace(op, |rewriter, operands| {
        let mut call =
            op.definition()?.call().result_types(0, computed(&result_types(op)?, &origins));
        let through: Vec<_> = match flow {
            Flow::Loop { condition, body } => {
                let through: Vec<_> = origins
                    .iter()
                    .zip(operands)
                    .map(|(it, &initial)| it.map(|_| initial))
                    .collect();
                for block in [condition, body] {
                    let types = computed(&argument_types(block)?, &origins);
                    call.regions.push(yielding(rewriter, &types, |rewriter, arguments| {
                        let given =
                            rewriter.inline(block, &spread(arguments, &through), visitor)?;
                        Ok(if block.id() == body.id() {
                            computed(&given, &origins)
                        } else {
                            given[..1].into()
                        })
                    })?);
                }
                call = call.operands(computed(operands, &origins));
                through
            }
            Flow::Branch(branches) => {
                for block in branches {
                    call.regions.push(yielding(rewriter, &[], |rewriter, _| {
                        Ok(computed(&rewriter.inline(block, &[], visitor)?, &origins))
                    })?);
                }
                call = call.operand(rewriter.retyped(operands[0], op.operand_types()?[0])?);
                origins
                    .iter()
                    .map(|it| it.map(|it| rewriter.value(it)).transpose())
                    .collect::<Result<_>>()?
            }
            Flow::Call(_) => Vec::new(),
        };
        Ok(spread(&succeed(rewriter, op, call)?, &through))
    })?;
    Ok(true)
}
