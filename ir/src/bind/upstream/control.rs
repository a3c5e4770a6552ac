//! `scf`, `cf`, and other ops that pass values to blocks.

use super::Rule;
use crate::mlir::MlirType;
use crate::predicate::{Subject, Truth, every};
use crate::{Block, Op};

fn argument_types(op: Op, block: Block) -> Option<Vec<MlirType>> {
    let types = block.arguments().iter().map(|&value| op.graph().written_type(value)?.try_into());
    types.collect::<Result<_, _>>().ok()
}

/// The types of the arguments of the region at `position`; none if it has no block.
fn received(op: &Subject, position: usize) -> Option<Vec<MlirType>> {
    let entry = op.op?.held().nth(position)?.blocks().next();
    entry.map_or(Some(Vec::new()), |entry| argument_types(op.op?, entry))
}

/// Whether each op called `name` that ends a block passes these types, after `skipped` others.
fn passes(op: &Subject, name: &str, skipped: usize, wanted: &[MlirType]) -> Truth {
    let ends = op.op?.held().flat_map(|it| it.blocks()).filter_map(|it| it.ops().next_back());
    let fits = |end: Op| {
        let types = end.operand_types().ok()?.into_iter().skip(skipped).map(MlirType::try_from);
        Some(types.collect::<Result<Vec<_>, _>>().ok()? == wanted)
    };
    every(true, ends.filter(|end| end.full_name() == name).map(fits))
}

/// Whether the block that is successor `position` takes the input called `name`.
fn branches_with(op: &Subject, position: usize, name: &str) -> Truth {
    let target = op.op?.graph().block_with(*op.op?.successors().get(position)?).ok()?;
    Some(argument_types(op.op?, target)? == op.group(&[name])?)
}

pub(super) const RULES: &[Rule] = &[
    (
        &["scf.execute_region", "scf.for", "scf.if", "scf.index_switch"],
        "its regions must yield its results",
        |op| passes(op, "scf.yield", 0, op.results),
    ),
    (&["scf.execute_region"], "its region must have a block, with no arguments", |op| {
        Some(op.op?.body().is_some_and(|entry| entry.arguments().is_empty()))
    }),
    (&["scf.if"], "it must have an `else` to have results", |op| {
        Some(op.results.is_empty() || op.op?.held().all(|region| region.blocks().len() > 0))
    }),
    (&["scf.index_switch"], "it must have a region for each case", |op| {
        Some(op.op?.regions().len() == op.read::<Vec<i64>>("cases")?.len() + 1)
    }),
    (&["scf.for"], "its results must be of its initial values' types", |op| {
        Some(op.group(&["initArgs"])? == op.results)
    }),
    (&["scf.for"], "its body must take the counter and the values", |op| {
        Some(received(op, 0)?.iter().eq([op.operands.first()?].into_iter().chain(op.results)))
    }),
    (&["scf.while"], "its first region must take, and its second yield, its operands", |op| {
        Some(received(op, 0)? == op.operands && passes(op, "scf.yield", 0, op.operands)?)
    }),
    (&["scf.while"], "its condition must pass, and its second region take, its results", |op| {
        Some(received(op, 1)? == op.results && passes(op, "scf.condition", 1, op.results)?)
    }),
    (&["scf.parallel"], "its body must take an index for each step", |op| {
        Some(received(op, 0)? == op.group(&["step"])?)
    }),
    (&["scf.parallel", "scf.forall"], "it must have a result for each initial value", |op| {
        Some(op.group(&["initVals", "outputs"])? == op.results)
    }),
    (&["cf.br"], "its block must take its operands", |op| branches_with(op, 0, "destOperands")),
    (&["cf.cond_br"], "each block must take the operands for it", |op| {
        Some(
            branches_with(op, 0, "trueDestOperands")? && branches_with(op, 1, "falseDestOperands")?,
        )
    }),
    (&["memref.alloca_scope"], "its region must return its results", |op| {
        passes(op, "memref.alloca_scope.return", 0, op.results)
    }),
];
