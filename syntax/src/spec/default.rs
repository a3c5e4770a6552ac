//! The default of an attr: what follows the `=` of its spec.

use super::flaw::{Flaw, Result};
use super::{tensor, text::Value};
use opsmith_model::words::did_you_mean;
use opsmith_model::{AttrDef, AttrKind, AttrValue, DType, FuncRef, Real, Shape};

/// The field of TensorFlow's `AttrValue` message that holds each kind.
pub(super) const FIELDS: [(&str, AttrKind); 8] = [
    ("s", AttrKind::String),
    ("i", AttrKind::Int),
    ("f", AttrKind::Float),
    ("b", AttrKind::Bool),
    ("type", AttrKind::Type),
    ("shape", AttrKind::Shape),
    ("tensor", AttrKind::Tensor),
    ("func", AttrKind::Func),
];

/// Reads `text` as a value of `attr`'s type.
pub(super) fn read(attr: &AttrDef, text: &str) -> Result<AttrValue> {
    let example = match attr.kind {
        AttrKind::String => "'text'",
        AttrKind::Float => "0.5",
        AttrKind::Bool => "true",
        AttrKind::Type => "DT_FLOAT",
        AttrKind::Shape => "{ dim { size: 2 } }",
        AttrKind::Tensor => "{ dtype: DT_INT32 int_val: 5 }",
        AttrKind::Func => "{ name: 'f' }",
        _ => "1",
    };
    let example = if attr.list { format!("[{example}, {example}]") } else { example.into() };
    Value::parse(text)
        .and_then(
            |value| if attr.list { list(attr.kind, &value, text) } else { item(attr.kind, &value) },
        )
        .map_err(|flaw| flaw.help(format!("write it as in `{example}`")))
}

fn list(kind: AttrKind, value: &Value<'_>, text: &str) -> Result<AttrValue> {
    let items = value.items().ok_or_else(|| value.expected("a list in brackets"))?;
    let commented = text.starts_with('#')
        || value.rest().contains('#')
        || (items.is_empty() && text.contains('#'));
    if commented {
        return Err(Flaw::new(
            0..text.len(),
            "TensorFlow cannot read a list with this `#` comment",
        )
        .help("remove the comment"));
    }
    items.iter().map(|it| item(kind, it)).collect::<Result<_>>().map(AttrValue::List)
}

fn item(kind: AttrKind, value: &Value<'_>) -> Result<AttrValue> {
    Ok(match kind {
        AttrKind::Int => AttrValue::Int(value.integer()?),
        AttrKind::Float | AttrKind::Double => AttrValue::Float(Real(value.float::<f32>()?.into())),
        AttrKind::Bool => AttrValue::Bool(value.bool()?),
        AttrKind::Type => AttrValue::Type(dtype(value)?),
        AttrKind::Shape => AttrValue::Shape(shape(value)?.into()),
        AttrKind::Tensor => AttrValue::Tensor(tensor::read(value)?.into()),
        AttrKind::Func => AttrValue::Func(func(value)?.into()),
        AttrKind::String | AttrKind::Any => AttrValue::String(value.bytes()?.into()),
    })
}

/// The name of a dtype in a default: `DT_FLOAT`.
pub(super) fn enum_name(dtype: DType) -> String {
    format!("DT_{}", dtype.spec_name().to_uppercase())
}

pub(super) fn dtype(value: &Value<'_>) -> Result<DType> {
    let word = value.text();
    if value.is_padded() {
        return Err(value
            .flaw(format!("TensorFlow cannot read a list with a space after `{word}`"))
            .help("remove the space"));
    }
    let numbered =
        word.parse().ok().filter(|_| !word.starts_with('+')).and_then(DType::from_number);
    let dtypes = || DType::ALL.iter().copied();
    numbered.or_else(|| dtypes().find(|&dtype| enum_name(dtype) == word)).ok_or_else(|| {
        let meant = DType::from_spec_name(&word.trim_start_matches("DT_").to_lowercase());
        value
            .expected("a dtype")
            .maybe_help(meant.map(|dtype| format!("did you mean `{}`?", enum_name(dtype))))
            .maybe_help(did_you_mean(word, dtypes().map(enum_name)))
    })
}

pub(super) fn shape(value: &Value<'_>) -> Result<Shape> {
    let message = value.message(&["unknown_rank"], &["dim"])?;
    let size = |dim: &Value<'_>| {
        let dim = dim.message(&["size", "name"], &[])?;
        dim.get("name", Value::bytes)?;
        Ok(dim.get("size", Value::integer)?.unwrap_or(0))
    };
    let sizes = message.all("dim").map(size).collect::<Result<Vec<i64>>>()?;
    let unknown = message.get("unknown_rank", Value::bool)? == Some(true);
    Ok(if unknown { Shape::UNKNOWN } else { sizes.as_slice().into() })
}

fn func(value: &Value<'_>) -> Result<FuncRef> {
    let message = value.message(&["name"], &["attr"])?;
    let entry = |entry: &Value<'_>| {
        let fields = entry.message(&["key", "value"], &[])?;
        let pair = fields.get("key", Value::string)?.zip(fields.get("value", tagged)?);
        pair.ok_or_else(|| entry.expected("both a `key` and a `value`"))
    };
    Ok(FuncRef {
        name: message.get("name", Value::string)?.unwrap_or_default(),
        attrs: message.all("attr").map(entry).collect::<Result<_>>()?,
    })
}

/// A value that says its own kind: `{ i: 3 }`.
fn tagged(value: &Value<'_>) -> Result<AttrValue> {
    let names = FIELDS.map(|(name, _)| name);
    let plain = |(name, value): &(&str, Value<'_>)| {
        let (_, kind) = FIELDS.iter().find(|(it, _)| it == name).expect("the name was checked");
        item(*kind, value)
    };
    match value.message(&[&names[..], &["list", "placeholder"]].concat(), &[])?.fields() {
        [("placeholder", name)] => name.string().map(AttrValue::Placeholder),
        [("list", list)] => {
            let list = list.message(&[], &names)?;
            list.fields().iter().map(plain).collect::<Result<_>>().map(AttrValue::List)
        }
        [field] => plain(field),
        _ => Err(value.expected("exactly one field").help("write it as in `{ i: 3 }`")),
    }
}
