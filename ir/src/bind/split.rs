//! Dividing a flat list of operands or results among an op's arguments.

use crate::Attrs;
use opsmith_model::words::count;
use opsmith_model::{
    ArgDef, ArgType, Arity, AttrValue, FromAttr, Groups, OpDef, Result, Side, Trait,
};
use opsmith_model::{bail, ensure};

/// The name of the attr that holds the sizes of the op's groups, if it has one.
pub(crate) fn segment_attr(def: &OpDef, side: Side) -> Option<&'static str> {
    match side {
        Side::Input => def.has(Trait::AttrSizedOperandSegments).then_some("operandSegmentSizes"),
        Side::Output => def.has(Trait::AttrSizedResultSegments).then_some("resultSegmentSizes"),
    }
}

pub(crate) fn groups(def: &OpDef, side: Side, total: usize, attrs: &Attrs) -> Result<Groups> {
    let noun = side.noun();
    let same_size = match side {
        Side::Input => Trait::SameVariadicOperandSize,
        Side::Output => Trait::SameVariadicResultSize,
    };
    let sizes: Vec<Option<i64>> = match segment_attr(def, side) {
        // MLIR takes sizes that are left out to be zeros.
        Some(name) if total == 0 && attrs.get(name).is_none() => {
            vec![Some(0); def.args(side).len()]
        }
        Some(name) => Vec::<i64>::read(name, attrs.get(name))?.into_iter().map(Some).collect(),
        None => def.args(side).iter().map(|input| stated_size(def, input, attrs)).collect(),
    };
    if let Some(size) = sizes.iter().flatten().find(|&&size| size < 0) {
        bail!("a group of {noun}s cannot have size {size}");
    }
    let stated =
        sizes.iter().flatten().fold(0usize, |sum, &size| sum.saturating_add(size as usize));
    let open = sizes.iter().filter(|size| size.is_none()).count();
    let least = if open == 0 { "" } else { "at least " };
    let fits = total == stated || (total > stated && open > 0);
    let verb = if side == Side::Input { "takes" } else { "gives" };
    ensure!(fits, "{verb} {least}{}, but has {total}", count(stated, noun));
    let rest = total - stated;
    ensure!(
        open <= 1 || def.has(same_size),
        "nothing says how its {noun}s divide among {open} groups"
    );
    ensure!(rest.is_multiple_of(open), "{rest} {noun}s do not divide evenly among {open} groups");
    Ok(sizes
        .into_iter()
        .map(|size| size.map_or_else(|| rest / open, |size| size as usize))
        .collect())
}

/// The number of values in all the subgroups whose sizes an attr lists.
pub(super) fn nested_total(name: &str, sizes: Vec<i64>) -> Result<usize> {
    sizes.into_iter().try_fold(0usize, |total, size| {
        ensure!(size >= 0, "attr `{name}` cannot hold the size {size}");
        Ok(total.saturating_add(size as usize))
    })
}

fn stated_size(def: &OpDef, input: &ArgDef, attrs: &Attrs) -> Option<i64> {
    let value = |name: &str| attrs.get(name).or_else(|| def.attr(name)?.default.as_ref());
    match (&input.ty, &input.arity) {
        (ArgType::List(name), _) => Some(Vec::<&AttrValue>::from_attr(value(name)?)?.len() as i64),
        (_, Arity::One) => Some(1),
        (_, Arity::Counted(name)) => i64::from_attr(value(name)?),
        _ => None,
    }
}
