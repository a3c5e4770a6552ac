//! What a FunctionDef says beside its nodes, as the attrs of a `func.func`.
//!
//! They are spelled as TensorFlow's importer spells them, but for the names of arguments and
//! results, which it drops.

use crate::mlir::{Attribute, Lexer};
use crate::{Attrs, Op};
use opsmith_model::{AttrValue, BStr, FromAttr, FuncRef, Result};
use opsmith_proto::{FunctionDef, function_def::ArgAttrs};
use std::collections::BTreeMap;

const PREFIX: &str = "tf.";
const STATEFUL: &str = "tf.signature.is_stateful";
const GRADIENT: &str = "tf.gradient";
const RESOURCE_ID: &str = "_resource_arg_unique_id";
const INPUTS: &str = "opsmith.inputs";
const OUTPUTS: &str = "opsmith.outputs";

/// The attr that names the tensors which were fed to and fetched from a graph.
pub(super) const ENTRY: &str = "tf.entry_function";

type ProtoAttrs = BTreeMap<String, opsmith_proto::AttrValue>;

fn prefixed(attrs: &ProtoAttrs) -> Result<Attrs> {
    super::import::read_attrs(
        attrs.iter().map(|(name, it)| (format!("{PREFIX}{name}"), it.clone())),
    )
}

/// The attrs of the `func.func` for a function, but for its type.
pub(super) fn read(function: &FunctionDef, gradient: Option<&str>) -> Result<Attrs> {
    let signature = function.signature.clone().unwrap_or_default();
    let mut attrs = prefixed(&function.attr)?;
    attrs.set("sym_name", &*signature.name);
    attrs.set("sym_visibility", "private");
    for (name, args) in [(INPUTS, &signature.input_arg), (OUTPUTS, &signature.output_arg)] {
        attrs.set(name, args.iter().map(|arg| &*arg.name).collect::<AttrValue>());
    }
    if signature.is_stateful {
        attrs.set(STATEFUL, AttrValue::Foreign(Attribute::Unit.to_string()));
    }
    if let Some(gradient) = gradient {
        attrs.set(GRADIENT, FuncRef::from(gradient));
    }
    let of_argument = |position: u32| {
        let own = function.arg_attr.get(&position).map(|it| prefixed(&it.attr));
        let mut attrs = own.transpose()?.unwrap_or_default();
        if let Some(&id) = function.resource_arg_unique_id.get(&position) {
            attrs.set(format!("{PREFIX}{RESOURCE_ID}"), i64::from(id));
        }
        let entry =
            |(name, value): (&str, _)| Ok(Attribute::of(value, None)?.map(|it| (name.into(), it)));
        let entries = attrs.iter().map(entry).filter_map(Result::transpose);
        entries.collect::<Result<_>>().map(Attribute::Dictionary)
    };
    if !function.arg_attr.is_empty() || !function.resource_arg_unique_id.is_empty() {
        let each = (0..signature.input_arg.len() as u32).map(of_argument).collect::<Result<_>>()?;
        attrs.set("arg_attrs", AttrValue::Foreign(Attribute::Array(each).to_string()));
    }
    Ok(attrs)
}

/// Puts the attrs of a `func.func` into its FunctionDef.
pub(super) fn write(op: Op<'_>, function: &mut FunctionDef) -> Result<()> {
    let own =
        op.stored_attrs().iter().filter(|(name, _)| ![STATEFUL, GRADIENT, ENTRY].contains(name));
    function.attr = unprefixed(own.map(|(name, value)| (name, value.clone())))?;
    function.signature.get_or_insert_default().is_stateful |=
        op.stored_attrs().get(STATEFUL).is_some();
    let Some(Attribute::Array(arguments)) = structured(op, "arg_attrs") else { return Ok(()) };
    let mut lexer = Lexer::new("");
    for (position, argument) in (0..).zip(arguments) {
        let Attribute::Dictionary(entries) = argument else { continue };
        let mut attr =
            unprefixed(entries.iter().map(|(name, it)| (&**name, it.to_value(None, &mut lexer))))?;
        if let Some(id) = attr.remove(RESOURCE_ID) {
            let id = i64::read(RESOURCE_ID, Some(&AttrValue::try_from(&id)?))?;
            function.resource_arg_unique_id.insert(position, id as u32);
        }
        if !attr.is_empty() {
            function.arg_attr.insert(position, ArgAttrs { attr });
        }
    }
    Ok(())
}

fn unprefixed<'a>(attrs: impl Iterator<Item = (&'a str, AttrValue)>) -> Result<ProtoAttrs> {
    let own = attrs.filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?, value)));
    own.map(|(name, value)| Ok((name.into(), (&value).try_into()?))).collect()
}

fn structured(op: Op<'_>, name: &str) -> Option<Attribute> {
    Attribute::of(op.stored_attrs().get(name)?, None).ok()?
}

/// The function that computes this one's gradient.
pub(super) fn gradient(op: Op<'_>) -> Option<&str> {
    <&FuncRef>::from_attr(op.stored_attrs().get(GRADIENT)?).map(|func| &*func.name)
}

/// What a FunctionDef calls a function's `len` arguments.
pub(super) fn input_names(op: Op<'_>, len: usize) -> Vec<String> {
    numbered(listed(op, INPUTS), "arg", len)
}

/// What a FunctionDef calls a function's `len` results.
pub(super) fn output_names(op: Op<'_>, len: usize) -> Vec<String> {
    numbered(listed(op, OUTPUTS), "result", len)
}

/// What a graph calls the tensors that are an entry function's `inputs` or `outputs`.
pub(super) fn tensor_names(op: Op<'_>, side: &str, stem: &str, len: usize) -> Vec<String> {
    let names = match structured(op, ENTRY) {
        Some(Attribute::Dictionary(mut entries)) => entries.remove(side),
        _ => None,
    };
    let names = match names {
        Some(Attribute::String(names)) if !names.is_empty() => {
            names.to_string().split(',').map(Into::into).collect()
        }
        _ => Vec::new(),
    };
    numbered(names, stem, len)
}

fn listed(op: Op<'_>, attr: &str) -> Vec<String> {
    let names = op.stored_attrs().get(attr).and_then(Vec::<&BStr>::from_attr);
    names.into_iter().flatten().map(ToString::to_string).collect()
}

fn numbered(names: Vec<String>, stem: &str, len: usize) -> Vec<String> {
    if names.len() == len { names } else { (0..len).map(|at| format!("{stem}{at}")).collect() }
}
