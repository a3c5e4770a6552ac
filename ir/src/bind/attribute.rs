//! Checking an attr whose value is MLIR text, as no plain value could hold it.

use crate::mlir::{Attribute, MlirType, Scalar};
use crate::predicate::{Truth, dialect_parts, every};
use opsmith_model::ods::{AttrConstraint, Predicate};
use opsmith_model::words::{either, hint};
use opsmith_model::{AttrDef, AttrKind, Result, bail, ensure};

/// Checks what the attr's predicate does not. `None` if it is unknown whether the text fits.
pub(super) fn check_text(attr: &AttrDef, text: &str) -> Result<Option<()>> {
    let name = &attr.name;
    let ods = attr.ods.as_deref();
    if admits_any_text(attr) {
        return Ok(Some(()));
    }
    let Ok(attribute) = text.parse::<Attribute>() else { return Ok(None) };
    let items = match &attribute {
        Attribute::Array(items) if attr.list => &items[..],
        lone => std::slice::from_ref(lone),
    };
    let fits = match ods {
        Some(ods) if ods.predicate != Predicate::default() || attr.kind == AttrKind::Any => {
            let contents = items.iter().map(|item| check_contents(name, ods, item));
            return contents.collect::<Result<Vec<_>>>().map(|it| it.into_iter().collect());
        }
        // A property, which C++ converts from the attribute.
        Some(_) => None,
        None if attr.list != matches!(attribute, Attribute::Array(_)) => Some(false),
        None if attr.list && Some(items.len() as i64) < attr.minimum => Some(false),
        None => every(true, items.iter().map(|item| fits_kind(attr, item))),
    };
    ensure!(fits != Some(false), "attr `{name}` must be {}, but is {text}", wanted(attr));
    Ok(fits.map(drop))
}

pub(super) fn admits_any_text(attr: &AttrDef) -> bool {
    attr.kind == AttrKind::Any && !attr.list && attr.ods.is_none()
}

fn wanted(attr: &AttrDef) -> String {
    let spelling = match attr.kind {
        AttrKind::Int => " (`i64`)",
        AttrKind::Float => " (`f32`)",
        AttrKind::Double => " (`f64`)",
        AttrKind::Type if !attr.dtypes.is_empty() => return either(&attr.dtypes),
        _ => "",
    };
    format!("of type {}{spelling}", attr.type_name())
}

fn fits_kind(attr: &AttrDef, item: &Attribute) -> Truth {
    match (attr.kind, item) {
        (AttrKind::Any, _) | (AttrKind::Tensor, Attribute::Dense(_)) => Some(true),
        (AttrKind::Int, Attribute::Scalar(Scalar::Int(int), MlirType::I64)) => {
            Some(attr.list || attr.minimum.is_none_or(|least| *int >= least.into()))
        }
        (AttrKind::Float, Attribute::Scalar(_, ty)) => Some(*ty == MlirType::F32),
        (AttrKind::Double, Attribute::Scalar(_, ty)) => Some(*ty == MlirType::F64),
        (AttrKind::Bool, Attribute::Scalar(_, ty)) => Some(*ty == MlirType::BOOL),
        (AttrKind::Type, Attribute::Type(ty)) => {
            Some(attr.dtypes.is_empty() || ty.dtype().is_some_and(|it| attr.dtypes.contains(&it)))
        }
        (AttrKind::String, Attribute::String(_) | Attribute::Scalar(Scalar::String(_), _)) => {
            attr.choices.is_empty().then_some(true)
        }
        // The declaration does not say whether a symbol may be nested.
        (AttrKind::Func, Attribute::Symbol(path)) => (path.len() == 1).then_some(true),
        (AttrKind::Tensor, Attribute::Opaque(_, Some(_))) => None,
        (AttrKind::Func | AttrKind::Shape, Attribute::Opaque(text, _))
            if text.starts_with("#tf_type") =>
        {
            None
        }
        _ => Some(false),
    }
}

/// Checks the inside of a dialect's attribute, which is known only if it is an enum.
fn check_contents(name: &str, ods: &AttrConstraint, item: &Attribute) -> Result<Option<()>> {
    let Attribute::Opaque(text, _) = item else { return Ok(Some(())) };
    let Some((.., inside)) = dialect_parts(text) else { return Ok(Some(())) };
    if ods.cases.is_empty() {
        return Ok(inside.is_empty().then_some(()));
    }
    if let Some(prefix) = &ods.case_prefix {
        ensure!(text.starts_with(prefix), "attr `{name}` must be written `{prefix}{inside}>`");
    }
    let cases = || ods.cases.iter().map(|(word, _)| word);
    for word in inside.split(|it| ods.is_flags && matches!(it, ',' | '|')) {
        let word = word.trim_matches([' ', '"']);
        if !cases().any(|case| case == word) {
            bail!("attr `{name}` has no case `{word}`{}", hint(word, cases()));
        }
    }
    Ok(Some(()))
}
