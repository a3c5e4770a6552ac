//! The traits of ODS that speak of an op's place in a program, or of nothing that can be wrong.

use super::{structure, symbols};
use crate::Op;
use opsmith_model::words::count;
use opsmith_model::{Result, Type, ensure};

pub(crate) type Rule = fn(Op<'_>) -> Result<()>;

/// What a trait demands of a use of an op.
pub(crate) enum Demand {
    Nothing,
    Just(Rule),
    /// This, and whatever the op's own C++ adds.
    AtLeast(Rule),
}

/// Traits that only inform passes, or that the rules for every op look for.
const MARKERS: &[&str] = &[
    "AffineScope",
    "AlwaysSpeculatableImplTrait",
    "AutomaticAllocationScope",
    "ConstantLike",
    "DistinctObjectsTrait",
    "FirstAttrDerivedResultType",
    "HasDefaultDLTIDataLayout",
    "HasOnlyGraphRegion",
    "HasParallelRegion",
    "Idempotent",
    "InferShapedTypeOpAdaptor",
    "InferTensorType",
    "InferTypeOpAdaptor",
    "Involution",
    "IsolatedFromAbove",
    "MemRefsNormalizable",
    "NoTerminator",
    "RecursiveMemoryEffects",
    "RecursivelySpeculatableImplTrait",
    "RegionBranchTerminatorOpInterface",
    "ReturnLike",
    "Scalarizable",
    "SignedOp",
    "TF_CannotDuplicate",
    "TF_CwiseBinary",
    "TF_CwiseUnary",
    "TF_Idempotent",
    "TF_Involution",
    "TF_LayoutAgnostic",
    "TF_NoConstantFold",
    "Tensorizable",
    "TosaElementwiseOperator",
    "TosaShapeOperator",
    "UnsignedOp",
    "UsableInSpecConstantOp",
    "Vectorizable",
];

/// The demand of the trait or interface called `name`, if it is one of those known here.
pub(crate) fn demand(name: &str) -> Option<Demand> {
    Some(match name {
        "Terminator" => Demand::Just(terminator),
        "SingleBlock" => Demand::Just(single_block),
        "NoRegionArguments" => Demand::Just(no_region_arguments),
        "SymbolTable" => Demand::Just(symbol_table),
        "Symbol" | "SymbolOpInterface" => Demand::Just(symbols::symbol),
        "SymbolUserOpInterface" => Demand::AtLeast(symbols::references),
        "TosaResolvableShapeOperands" => Demand::Just(resolvable_shapes),
        _ => return MARKERS.contains(&name).then_some(Demand::Nothing),
    })
}

fn terminator(op: Op) -> Result<()> {
    let is_last_of_all = || op.graph().top_level().next_back().is_some_and(|it| it.id() == op.id());
    let is_last = if op.block().is_some() { structure::is_last(op) } else { is_last_of_all() };
    ensure!(is_last, "it is a terminator, so it must be the last op of its block");
    Ok(())
}

fn single_block(op: Op) -> Result<()> {
    for (position, region) in op.held().enumerate() {
        let blocks = region.blocks().count();
        ensure!(blocks <= 1, "region {position} may have one block, but has {blocks}");
    }
    Ok(())
}

pub(super) fn no_region_arguments(op: Op) -> Result<()> {
    for (position, region) in op.held().enumerate() {
        let found = region.blocks().next().map_or(0, |entry| entry.arguments().len());
        ensure!(
            found == 0,
            "region {position} must have no arguments, but has {}",
            count(found, "argument")
        );
    }
    Ok(())
}

fn symbol_table(op: Op) -> Result<()> {
    let blocks: Vec<_> = op.held().map(|region| region.blocks().count()).collect();
    ensure!(blocks == [1], "it is a symbol table, so it must have one region of one block");
    Ok(())
}

fn resolvable_shapes(op: Op) -> Result<()> {
    for (position, (&value, ty)) in op.operands().iter().zip(op.operand_types()?).enumerate() {
        if matches!(ty, Type::Foreign(text) if text.starts_with("!tosa.shape<")) {
            let is_known =
                op.graph().producer(value).is_ok_and(|it| it.has_trait("TosaShapeOperator"));
            ensure!(is_known, "operand {position} must come from one of TOSA's shape ops");
        }
    }
    Ok(())
}
