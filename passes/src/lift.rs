//! `tf-resource-op-lifting`

mod uses;

use crate::canonicalize::forward::Forwarder;
use crate::inline::inline;
use crate::regions::{argument_types, is_region_flow, result_types, succeed, to_regions, yielding};
use crate::{Inline, Pass, PassContext, RegionsToFunctional, ResourceOpLifting};
use opsmith_generated::tf;
use opsmith_ir::{Block, Flow, Graph, Op, Result, Rewriter, Type, Value, ValueId, Visitor};
use rustc_hash::FxHashMap;
use uses::{Access, Variable, Variables};

impl Pass for ResourceOpLifting {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        // First each use of a variable must come to stand in a region, and read its handle directly.
        let open = to_regions(graph, context, takes_handle)?;
        let open = inline(&Inline::default(), &open, context, takes_handle)?;
        let open = context.rewriter(&open)?.run(&mut Forwarder::new(&open, Graph::is_handle))?;
        let mut lifter = Lifter {
            variables: Variables::new(&open),
            values: FxHashMap::default(),
            has_lifted: false,
        };
        let lifted = context.rewriter(&open)?.run(&mut lifter)?;
        match (lifter.has_lifted, graph.ops().any(is_region_flow)) {
            (false, _) => Ok(graph.clone()),
            (true, true) => Ok(lifted),
            (true, false) => {
                let functional = RegionsToFunctional.run(&lifted, context)?;
                // This inlines nothing, and removes the functions that are no longer used.
                inline(&Inline::default(), &functional, context, |_| false)
            }
        }
    }
}

fn takes_handle(op: Op<'_>) -> bool {
    op.operands().iter().any(|&operand| op.graph().is_handle(operand))
}

struct Lifter<'a> {
    variables: Variables<'a>,
    /// The type and the present value of each variable that has been read ahead, by its origin.
    values: FxHashMap<ValueId, (Type, Value)>,
    has_lifted: bool,
}

impl<'a> Visitor<'a> for Lifter<'a> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        if let Some(access) = Access::of(op) {
            return self.access(rewriter, op, access);
        }
        let Some(flow) = op.flow().filter(|_| is_region_flow(op)) else { return Ok(false) };
        let mut lifted = self.variables.used_by(op);
        lifted.retain(|it| it.can_be_lifted || self.values.contains_key(&it.origin));
        if lifted.iter().all(|it| self.values.contains_key(&it.origin) && !it.is_written) {
            return Ok(false);
        }
        self.has_lifted = true;
        rewriter
            .replace(op, |rewriter, operands| self.lift(rewriter, (op, flow), operands, &lifted))?;
        Ok(true)
    }
}

impl<'a> Lifter<'a> {
    /// Carries out an access on the variable's value, if that has been read ahead.
    fn access(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>, access: Access) -> Result<bool> {
        let Some((_, value)) = self.values.get_mut(&self.variables.origin(op.operands()[0])) else {
            return Ok(false);
        };
        rewriter.replace(op, |rewriter, operands| {
            *value = match access {
                Access::Read => return Ok(vec![*value]),
                Access::Assign => operands[1],
                Access::Add => tf::add_v2(*value, operands[1]).build(rewriter)?,
                Access::Subtract => tf::sub(*value, operands[1]).build(rewriter)?,
            };
            Ok(Vec::new())
        })?;
        Ok(true)
    }

    fn lift(
        &mut self,
        rewriter: &mut Rewriter<'a>,
        (op, flow): (Op<'a>, Flow<'a>),
        operands: &[Value],
        lifted: &[Variable],
    ) -> Result<Vec<Value>> {
        let own: Vec<_> =
            lifted.iter().filter(|it| !self.values.contains_key(&it.origin)).collect();
        let mut reads = Vec::new();
        for variable in &own {
            let value = tf::read_variable_op(handle(rewriter, variable)?, variable.dtype)
                .build(rewriter)?;
            reads.push(rewriter.graph().producer(value)?.id());
            self.values.insert(variable.origin, (rewriter.graph().ty(value)?.clone(), value));
        }
        let written: Vec<_> =
            lifted.iter().filter(|it| it.is_written).map(|it| it.origin).collect();
        let (types, before): (Vec<_>, Vec<_>) =
            written.iter().map(|it| self.values[it].clone()).unzip();
        let call =
            op.definition()?.call().result_types(0, [result_types(op)?, types.clone()].concat());
        let call = match flow {
            Flow::Loop { condition, body } => {
                let mut regions = Vec::new();
                for block in [condition, body] {
                    regions.push(yielding(
                        rewriter,
                        &[argument_types(block)?, types.clone()].concat(),
                        |rewriter, arguments| {
                            let (arguments, values) = arguments.split_at(operands.len());
                            let mut given =
                                self.inline(rewriter, block, arguments, (&written, values))?;
                            given.truncate(if block.id() == body.id() { given.len() } else { 1 });
                            Ok(given)
                        },
                    )?);
                }
                call.operands([operands, &before].concat())
                    .regions(&regions)
                    .attr("shape_invariant", true)
            }
            Flow::Branch(branches) => {
                let region = |&block| {
                    yielding(rewriter, &[], |it, _| {
                        self.inline(it, block, &[], (&written, &before))
                    })
                };
                let regions = branches.iter().map(region).collect::<Result<Vec<_>>>()?;
                call.operand(rewriter.retyped(operands[0], op.operand_types()?[0])?)
                    .regions(&regions)
            }
            Flow::Call(_) => call,
        };
        let mut results = succeed(rewriter, op, call)?;
        self.set(&written, &results.split_off(op.results().len()));
        for (variable, read) in own.into_iter().zip(reads) {
            if let Some((_, value)) =
                self.values.remove(&variable.origin).filter(|_| variable.is_written)
            {
                let write =
                    tf::assign_variable_op(handle(rewriter, variable)?, value).build(rewriter)?;
                // The new value need not follow from the old one, so it may be there first.
                rewriter.order(write, rewriter.is_dataflow().then_some(read));
            }
        }
        Ok(results)
    }

    /// Visits a block with these values in these variables. Gives what it yields, and their new values.
    fn inline(
        &mut self,
        rewriter: &mut Rewriter<'a>,
        block: Block<'a>,
        arguments: &[Value],
        (variables, values): (&[ValueId], &[Value]),
    ) -> Result<Vec<Value>> {
        self.set(variables, values);
        let mut given = rewriter.inline(block, arguments, self)?;
        given.extend(variables.iter().map(|origin| self.values[origin].1));
        Ok(given)
    }

    fn set(&mut self, variables: &[ValueId], values: &[Value]) {
        for (origin, &value) in variables.iter().zip(values) {
            self.values.entry(*origin).and_modify(|entry| entry.1 = value);
        }
    }
}

fn handle(
    rewriter: &mut Rewriter<'_>,
    variable: &Variable,
) -> Result<Value<opsmith_ir::element::Resource>> {
    let handle = rewriter.value(variable.handle)?;
    rewriter.graph().typed(handle)
}
