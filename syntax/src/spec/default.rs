//! The default of an attr: what follows the `=` of its spec.
//!
//! TensorFlow registers some defaults that describe no value, such as a tensor with no dtype, and
//! fails only when one is used. Here those are `None`, and in the end [`AttrValue::Foreign`].

use super::flaw::{Flaw, Result};
use super::{tensor, text::Value};
use opsmith_model::words::did_you_mean;
use opsmith_model::{AttrDef, AttrKind, AttrValue, DType, FuncRef, Real, Shape};
use std::collections::BTreeMap;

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

/// All the fields of that message, of which one is set.
fn choices() -> Vec<&'static str> {
    FIELDS.iter().map(|(name, _)| *name).chain(["list", "placeholder"]).collect()
}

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
    let value = Value::parse(text, &choices()).and_then(|value| whole(attr, &value, text));
    value.map_err(|flaw| flaw.help(format!("write it as in `{example}`")))
}

fn whole(attr: &AttrDef, value: &Value<'_>, text: &str) -> Result<AttrValue> {
    let item = |value: &Value<'_>| match item(attr.kind, value)? {
        None if attr.kind == AttrKind::Type => Err(value.expected("the dtype of a value")),
        item => Ok(item),
    };
    let as_text = || AttrValue::Foreign(value.text().into());
    if !attr.list {
        return Ok(item(value)?.unwrap_or_else(as_text));
    }
    let items = items(value, text)?.iter().map(item).collect::<Result<Vec<_>>>()?;
    // A list that is too short stays one, so that the check of its minimum sees it.
    let long_enough = attr.minimum.is_none_or(|minimum| items.len() as i64 >= minimum);
    if long_enough && items.contains(&None) {
        return Ok(as_text());
    }
    Ok(AttrValue::List(items.into_iter().map(|item| item.unwrap_or_else(as_text)).collect()))
}

/// The items of a list that is all of `text`.
fn items<'a>(list: &Value<'a>, text: &str) -> Result<Vec<Value<'a>>> {
    let items = list.items().ok_or_else(|| list.expected("a list in brackets"))?;
    if text.trim_end().len() > list.text().len() || (items.is_empty() && text.contains('#')) {
        return Err(Flaw::new(0..text.len(), "TensorFlow cannot read this much as one list")
            .help("leave only the brackets and the items"));
    }
    Ok(items)
}

fn item(kind: AttrKind, value: &Value<'_>) -> Result<Option<AttrValue>> {
    Ok(match kind {
        AttrKind::String | AttrKind::Any => Some(AttrValue::String(value.bytes()?.into())),
        AttrKind::Int => Some(AttrValue::Int(value.integer()?)),
        AttrKind::Float | AttrKind::Double => {
            Some(AttrValue::Float(Real(value.float::<f32>()?.into())))
        }
        AttrKind::Bool => Some(AttrValue::Bool(value.bool()?)),
        AttrKind::Type => dtype(value)?.map(AttrValue::Type),
        AttrKind::Shape => shape(value)?.map(Box::new).map(AttrValue::Shape),
        AttrKind::Tensor => tensor::read(value)?.map(Box::new).map(AttrValue::Tensor),
        AttrKind::Func => func(value)?.map(Box::new).map(AttrValue::Func),
    })
}

/// The name of a dtype in a default: `DT_FLOAT`.
pub(super) fn enum_name(dtype: DType) -> String {
    format!("DT_{}", dtype.spec_name().to_uppercase())
}

pub(super) fn dtype(value: &Value<'_>) -> Result<Option<DType>> {
    let word = value.text();
    if value.is_padded() {
        return Err(value
            .flaw(format!("TensorFlow cannot read a list with a space after `{word}`"))
            .help("remove the space"));
    }
    if let Some(number) = word.parse().ok().filter(|_| !word.starts_with('+')) {
        return Ok(DType::from_number(number));
    }
    let dtypes = || DType::ALL.iter().copied();
    let plain = word.strip_suffix("_REF").unwrap_or(word);
    match dtypes().find(|&dtype| enum_name(dtype) == plain) {
        Some(dtype) => Ok((plain == word).then_some(dtype)),
        None if word == "DT_INVALID" => Ok(None),
        None => {
            let meant = DType::from_spec_name(word.to_lowercase().trim_start_matches("dt_"));
            Err(value
                .expected("a dtype")
                .maybe_help(meant.map(|dtype| format!("did you mean `{}`?", enum_name(dtype))))
                .maybe_help(did_you_mean(word, dtypes().map(enum_name))))
        }
    }
}

pub(super) fn shape(value: &Value<'_>) -> Result<Option<Shape>> {
    let message = value.message(&["unknown_rank"], &["dim"])?;
    let size = |dim: &Value<'_>| {
        let dim = dim.message(&["size", "name"], &[])?;
        dim.get("name", Value::bytes)?;
        Ok(dim.get("size", Value::integer)?.unwrap_or(0))
    };
    let sizes = message.all("dim").map(size).collect::<Result<Vec<i64>>>()?;
    Ok(match message.get("unknown_rank", Value::bool)? {
        Some(true) => sizes.is_empty().then_some(Shape::UNKNOWN),
        _ => sizes.iter().all(|&size| size >= -1).then(|| sizes.as_slice().into()),
    })
}

fn func(value: &Value<'_>) -> Result<Option<FuncRef>> {
    let message = value.message(&["name"], &["attr"])?;
    let entry = |entry: &Value<'_>| {
        let fields = entry.message(&["key", "value"], &[])?;
        let pair = fields.get("key", Value::string)?.zip(fields.get("value", tagged)?);
        pair.ok_or_else(|| entry.expected("both a `key` and a `value`"))
    };
    let name = message.get("name", Value::string)?.unwrap_or_default();
    let entries: BTreeMap<_, _> = message.all("attr").map(entry).collect::<Result<_>>()?;
    let attrs: Option<_> = entries.into_iter().map(|(key, value)| Some((key, value?))).collect();
    Ok(attrs.map(|attrs| FuncRef { name, attrs }))
}

/// A value that says its own kind: `{ i: 3 }`.
fn tagged(value: &Value<'_>) -> Result<Option<AttrValue>> {
    let plain = |(name, value): &(&str, Value<'_>)| {
        let (_, kind) = FIELDS.iter().find(|(it, _)| it == name).expect("the name was checked");
        item(*kind, value)
    };
    match value.message(&choices(), &[])?.fields() {
        [] => Ok(Some(AttrValue::List(Vec::new()))),
        [("placeholder", name)] => Ok(Some(AttrValue::Placeholder(name.string()?))),
        [("list", list)] => {
            let list = list.message(&[], &FIELDS.map(|(name, _)| name))?;
            let items = list.fields().iter().map(plain).collect::<Result<Vec<_>>>()?;
            Ok(items.into_iter().collect::<Option<_>>().map(AttrValue::List))
        }
        [field] => plain(field),
        _ => Err(value.expected("only one field").help("write it as in `{ i: 3 }`")),
    }
}
