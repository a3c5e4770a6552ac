//! The value of each attr: derived from the operands and results, given, or the default.

use super::{Bound, Usage};
use opsmith_model::words::either;
use opsmith_model::{AttrDef, AttrValue, Derivation, Error, Groups, OpDef, Property, Result, Side};
use opsmith_model::{Type, bail, ensure};

/// A property of a group of values; `None` if the group does not have it.
fn derive<'a>(
    property: Property,
    mut types: impl ExactSizeIterator<Item = &'a Type>,
) -> Option<AttrValue> {
    match property {
        Property::DType => types.next()?.dtype().map(Into::into),
        Property::DTypes => types.map(Type::dtype).collect(),
        Property::Count => Some((types.len() as i64).into()),
        Property::Shape => Some(types.next()?.shape().clone().into()),
        Property::Shapes => Some(types.map(|ty| ty.shape().clone()).collect()),
    }
}

pub(super) fn attr_values(
    def: &OpDef,
    usage: Usage<'_>,
    groups: &Groups,
) -> Result<Vec<Option<AttrValue>>> {
    let value = |attr: &AttrDef| {
        let name = &attr.name;
        let given = usage.attrs.get(name);
        if let Some((source, derived)) = derived(def, attr, usage, groups) {
            check_derived(attr, source, &derived, given)?;
            return Ok(Some(derived));
        }
        // A default that is still C++ text has no value that could be checked or used.
        let default = attr.default.as_ref().filter(|it| !matches!(it, AttrValue::Foreign(_)));
        let Some(value) = given.or(default) else {
            let may_lack = attr.optional || attr.default.is_some() || attr.derived.is_some();
            ensure!(may_lack, "attr `{name}` is missing");
            return Ok(None);
        };
        attr.admit(value).map_err(|error| Error::invalid(format_args!("attr `{name}` {error}")))?;
        Ok(Some(value.clone()))
    };
    def.attrs.iter().map(value).collect()
}

/// The value that operands, given result types or a tensor attr imply, and the name of its source.
fn derived<'a>(
    def: &'a OpDef,
    attr: &'a AttrDef,
    usage: Usage<'_>,
    groups: &Groups,
) -> Option<(&'a str, AttrValue)> {
    let from_values = def.derivations(attr).find_map(|Derivation { side, group, property }| {
        let value = match side {
            Side::Input => {
                derive(property, usage.operands[groups.range(group)].iter().map(|it| &it.ty))
            }
            Side::Output if is_shape(property) => None,
            Side::Output => {
                derive(property, usage.results.iter().find(|it| it.0 == group)?.1.iter())
            }
        };
        Some((def.args(side)[group].name.as_str(), value?))
    });
    from_values.or_else(|| {
        let tensor = def.attrs.iter().find(|it| it.element.as_ref() == Some(&attr.name))?;
        let AttrValue::Tensor(value) = usage.attrs.get(&tensor.name)? else { return None };
        Some((tensor.name.as_str(), value.dtype().into()))
    })
}

fn check_derived(
    attr: &AttrDef,
    source: &str,
    derived: &AttrValue,
    given: Option<&AttrValue>,
) -> Result<()> {
    let name = &attr.name;
    // Inference may know more or less of a shape than the program's writer did.
    let exact = attr.derived.is_none_or(|from| !is_shape(from.property));
    if let Some(given) = given.filter(|&given| exact && given != derived) {
        bail!("attr `{name}` is {given}, but `{source}` makes it {derived}");
    }
    match (attr.admit(derived), derived) {
        (Ok(()), _) => Ok(()),
        (_, AttrValue::Type(dtype)) => {
            bail!(
                "`{source}` is a tensor of {dtype}, but `{name}` must be {}",
                either(&attr.dtypes)
            )
        }
        (Err(error), _) => bail!("`{name}`, which follows from `{source}`, {error}"),
    }
}

/// Sets the attrs that only the inferred results decide.
pub(super) fn fill_from_results(def: &OpDef, bound: &mut Bound) {
    for (attr, value) in def.attrs.iter().zip(&mut bound.attrs) {
        if let (Some(Derivation { side: Side::Output, group, property }), None) =
            (attr.derived, &value)
        {
            *value = derive(
                property,
                bound.results[bound.result_groups.range(group)].iter().map(|it| &it.ty),
            );
        }
    }
}

fn is_shape(property: Property) -> bool {
    matches!(property, Property::Shape | Property::Shapes)
}
