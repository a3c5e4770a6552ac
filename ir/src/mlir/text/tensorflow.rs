//! Where TensorFlow's `tf` dialect says a thing differently from an OpDef.

use super::SEGMENT_SIZES;
use super::parse::{Entries, Parser};
use super::tree::Operation;
use crate::bind::segment_attr;
use crate::graph::Carried;
use crate::mlir::{Attribute, Lexer, MlirType, Scalar};
use crate::{Attrs, Graph, Op, Value, ValueId};
use opsmith_model::{
    ArgDef, ArgType, Arity, AttrValue, FromAttr, OpDef, Result, Shape, Side, Type,
};
use opsmith_model::{AttrDef, AttrKind, FuncRef, bail, ensure, words::commas};
use opsmith_proto::{VersionDef, parse_text, to_line};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub const PREFIX: &str = "tf.";

/// The ops that stand for their `Stateless` twins too, as `is_stateless` says.
const TWINNED: [&str; 3] = ["tf.If", "tf.While", "tf.Case"];

/// The ops whose result's subtype says what it holds, each with the attr for that dtype.
const HANDLES: [(&str, &str); 3] = [
    ("tf.VarHandleOp", "dtype"),
    ("tf.TensorListReserve", "element_dtype"),
    ("tf.EmptyTensorList", "element_dtype"),
];

const VERSIONS: &str = "tf.versions";

/// The module attr for what no `func.func` can hold of a function library, as protobuf text.
const LIBRARY: &str = "opsmith.library";

const SEGMENTS: [(Side, &str); 2] =
    [(Side::Input, "operandSegmentSizes"), (Side::Output, "resultSegmentSizes")];

pub fn take(entries: &mut Entries, name: &str) -> Option<Attribute> {
    entries.iter().position(|entry| entry.0 == name).map(|at| entries.remove(at).1)
}

/// Sets an attr that the text has left out.
fn fill(entries: &mut Entries, name: &str, value: AttrValue) -> Result<()> {
    if entries.iter().all(|entry| entry.0 != name) {
        entries.extend(Attribute::of(&value, None)?.map(|it| (name.into(), it)));
    }
    Ok(())
}

/// Gives an op that was just read the kind and the attrs that its OpDef wants.
pub fn restore<'a>(
    parser: &mut Parser<'a>,
    op: &mut Operation<'a>,
    entries: &mut Entries,
    results: &[MlirType],
) -> Result<()> {
    let Some(mut def) = op.node.kind.definition().cloned() else { return Ok(()) };
    if TWINNED.contains(&def.full_name()) && def.attr("is_stateless").is_none() {
        if matches!(take(entries, "is_stateless"), Some(Attribute::Scalar(Scalar::Int(1), _))) {
            op.node.kind = parser.kind(&format!("{PREFIX}Stateless{}", def.name));
            def = op.node.kind.definition().cloned().unwrap_or(def);
        }
        if take(entries, "shape_invariant").is_some() {
            fill(
                entries,
                "output_shapes",
                op.results.iter().map(|it| it.shape().clone()).collect(),
            )?;
        }
    }
    // The ODS record of `StringFormat` has this beside `template`, which is a keyword of C++.
    entries.retain(|(name, _)| name != "strtemplate" || def.attr(name).is_some());
    if def.attr("output_shapes").is_some_and(|attr| attr.list && attr.default.is_none()) {
        fill(entries, "output_shapes", op.results.iter().map(|it| it.shape().clone()).collect())?;
    }
    if let (Some(attr), Some(Type::Tensor(dtype, shape))) =
        (held_dtype(def.full_name()), subtype(results))
    {
        fill(entries, attr, dtype.into())?;
        if def.attr("shape").is_some() {
            fill(entries, "shape", shape.into())?;
        }
    }
    for attr in def.attrs.iter().filter(|attr| attr.kind == AttrKind::Func) {
        gather_func_attrs(&attr.name, entries, &mut parser.lexer)?;
    }
    for (side, name) in SEGMENTS.into_iter().filter(|it| has_open_groups(&def, it.0)) {
        let types: Vec<&Type> = match side {
            Side::Input => op.operands.iter().map(|it| &*it.ty).collect(),
            Side::Output => op.results.iter().map(|it| &**it).collect(),
        };
        let sizes =
            take(entries, name).map(|it| it.to_value(Some(&SEGMENT_SIZES), &mut parser.lexer));
        restore_sizes(def.args(side), &types, sizes, entries).map_err(|error| {
            parser.lexer.error_at(op.offset, error.within(format_args!("`{name}`")))
        })?;
    }
    Ok(())
}

/// Moves each `f.key = value` into the reference `f`, whose function has the attr `key`.
fn gather_func_attrs(name: &str, entries: &mut Entries, lexer: &mut Lexer) -> Result<()> {
    let Some((_, Attribute::Symbol(path))) = entries.iter().find(|it| it.0 == name) else {
        return Ok(());
    };
    let (mut func, prefix) = (FuncRef::from(&*path.join("::")), format!("{name}."));
    for (key, attribute) in entries.extract_if(.., |entry| entry.0.starts_with(&prefix)) {
        func.attrs.insert(key[prefix.len()..].into(), attribute.to_value(None, lexer));
    }
    if !func.attrs.is_empty() {
        take(entries, name);
    }
    fill(entries, name, func.into())
}

fn held_dtype(full_name: &str) -> Option<&'static str> {
    HANDLES.iter().find(|handle| handle.0 == full_name).map(|handle| handle.1)
}

/// The type of the tensors that a resource or variant holds.
fn subtype(results: &[MlirType]) -> Option<Type> {
    let MlirType::Dialect(text) = results.first()?.element_or_self() else { return None };
    Some((&text.split_once('<')?.1.strip_suffix('>')?.parse::<MlirType>().ok()?).into())
}

/// Whether only attrs that TensorFlow leaves out say how values divide among the arguments.
fn has_open_groups(def: &OpDef, side: Side) -> bool {
    let is_open = |arg: &&ArgDef| {
        matches!((&arg.ty, &arg.arity), (ArgType::List(_), _) | (_, Arity::Counted(_)))
    };
    segment_attr(def, side).is_none() && def.args(side).iter().filter(is_open).count() > 1
}

/// Sets the attrs that count or list each group. Where no sizes are stated, they are all equal.
fn restore_sizes(
    args: &[ArgDef],
    mut types: &[&Type],
    stated: Option<AttrValue>,
    entries: &mut Entries,
) -> Result<()> {
    let singles = args.iter().filter(|arg| arg.is_single()).count();
    let equal = types.len().saturating_sub(singles) / (args.len() - singles);
    let sizes: Vec<i64> = match &stated {
        Some(sizes) => FromAttr::read("sizes", Some(sizes))?,
        None => args.iter().map(|arg| if arg.is_single() { 1 } else { equal as i64 }).collect(),
    };
    ensure!(sizes.len() == args.len(), "must have {} items", args.len());
    for (arg, size) in args.iter().zip(sizes) {
        let Some(group) = types.split_off(..usize::try_from(size).unwrap_or(usize::MAX)) else {
            if stated.is_none() {
                break;
            }
            bail!("`{}` cannot have size {size}", arg.name);
        };
        match (&arg.ty, &arg.arity) {
            (ArgType::List(name), _) => {
                fill(entries, name, group.iter().filter_map(|it| it.dtype()).collect())?
            }
            (_, Arity::Counted(name)) => fill(entries, name, size.into())?,
            _ => {}
        }
    }
    Ok(())
}

/// Adds to an op's stored `entries` what TensorFlow wants, and gives the name to print.
pub fn adapt(op: Op<'_>, def: &OpDef, entries: &mut Entries) -> Result<String> {
    let (mut name, stored) = (op.full_name().to_owned(), op.stored_attrs());
    let is_open = SEGMENTS.iter().any(|&(side, _)| has_open_groups(def, side));
    // TensorFlow derives each `T`, `N` and `dtype` again, but not every `num_sparse` or `dtypes`.
    let is_derived = |attr: &AttrDef| {
        let is_usual = attr.name.starts_with(char::is_uppercase) || attr.name == "dtype";
        is_usual && !is_open && def.derivations(attr).next().is_some()
    };
    let lacks = |attr: &AttrDef| stored.get(&attr.name).is_none() && !is_derived(attr);
    if op.is_bound() && def.attrs.iter().any(lacks) {
        for (attr, value) in def.attrs.iter().zip(op.bind()?.attrs).filter(|it| lacks(it.0)) {
            let attribute = value.map_or(Ok(None), |value| Attribute::of(&value, Some(attr)))?;
            entries.extend(attribute.map(|it| (attr.name.clone(), it)));
        }
    }
    for (attr, func) in
        stored.iter().filter_map(|(name, it)| Some((name, <&FuncRef>::from_attr(it)?)))
    {
        if def.attr(attr).is_some() {
            take(entries, attr);
            fill(entries, attr, FuncRef::from(&*func.name).into())?;
            func.attrs
                .iter()
                .try_for_each(|(key, it)| fill(entries, &format!("{attr}.{key}"), it.clone()))?;
        }
    }
    let stateful = name.replacen("Stateless", "", 1);
    if TWINNED.contains(&&*stateful) && def.attr("is_stateless").is_none() {
        fill(entries, "is_stateless", (stateful != name).into())?;
        name = stateful;
        // Without this, TensorFlow takes a loop to keep the shapes of its operands.
        let has_shapes =
            stored.get("output_shapes").is_some_and(|it| *it != AttrValue::List(vec![]));
        if has_shapes && def.attr("cond").is_some() && stored.get("shape_invariant").is_none() {
            entries.push(("shape_invariant".into(), Attribute::Unit));
        }
    }
    for (side, name) in
        SEGMENTS.into_iter().filter(|it| op.is_bound() && has_open_groups(def, it.0))
    {
        let sizes =
            op.groups(side).iter().flat_map(|it| it.ranges()).map(|it| it.len() as i64).collect();
        entries.extend(Attribute::of(&sizes, Some(&SEGMENT_SIZES))?.map(|it| (name.into(), it)));
    }
    Ok(name)
}

/// The type of each handle whose subtype TensorFlow demands, also where an island passes it on.
pub fn handle_types(graph: &Graph) -> FxHashMap<ValueId, String> {
    let mut types = FxHashMap::default();
    for op in graph.ops() {
        types.extend(op.results().map(Value::id).zip(handle_type(op)));
        for (result, passed) in op.results().zip(op.passed_out()) {
            types.extend(types.get(passed).cloned().map(|ty| (result.id(), ty)));
        }
    }
    types
}

/// The type of the op's result, if that is such a handle.
fn handle_type(op: Op<'_>) -> Option<String> {
    let attrs = op.stored_attrs();
    let dtype = FromAttr::from_attr(attrs.get(held_dtype(op.full_name())?)?)?;
    let shape = attrs.get("shape").and_then(<&Shape>::from_attr).cloned();
    let held = MlirType::try_from(&Type::Tensor(dtype, shape.unwrap_or(Shape::UNKNOWN))).ok()?;
    let handle = MlirType::from(op.graph().ty(op.results().next()?).ok()?.dtype()?);
    Some(format!("tensor<{handle}<{held}>>"))
}

/// What the attrs of a program's own module say.
pub fn carried_by(mut attrs: Attrs) -> Result<Carried> {
    let library = match attrs.get(LIBRARY) {
        Some(AttrValue::String(text)) => Some(parse_text(&text.to_string())?),
        _ => None,
    };
    let versions = attrs.get(VERSIONS).map(read_versions).transpose();
    let versions = versions.map_err(|error| error.within(format_args!("attr `{VERSIONS}`")))?;
    attrs.retain(|name| name != LIBRARY && name != VERSIONS);
    Ok(Carried { library, versions, attrs, ..Carried::default() })
}

fn read_versions(value: &AttrValue) -> Result<VersionDef> {
    let entries = BTreeMap::from_iter(Lexer::whole(&value.to_string(), Attribute::read_entries)?);
    let number = |attribute: &Attribute| match attribute {
        Attribute::Scalar(Scalar::Int(int), _) if i32::try_from(*int).is_ok() => Ok(*int as i32),
        _ => bail!("{attribute} is not a version"),
    };
    let field = |name| entries.get(name).map_or(Ok(0), number);
    let bad_consumers = match entries.get("bad_consumers") {
        Some(Attribute::Array(items)) => items.iter().map(number).collect::<Result<_>>()?,
        _ => Vec::new(),
    };
    Ok(VersionDef {
        producer: field("producer")?,
        min_consumer: field("min_consumer")?,
        bad_consumers,
    })
}

/// The attrs of a program's own module.
pub fn module_attrs(carried: &Carried, is_graph_def: bool) -> Attrs {
    let mut attrs = carried.attrs.clone();
    if is_graph_def || carried.versions.is_some() {
        let VersionDef { producer, min_consumer, bad_consumers } = carried.versions();
        let bad = commas(bad_consumers.iter().map(|it| format!("{it} : i32")));
        let text = format!(
            "{{bad_consumers = [{bad}], min_consumer = {min_consumer} : i32, producer = {producer} : i32}}"
        );
        attrs.set(VERSIONS, AttrValue::Foreign(text));
    }
    if let Some(library) = &carried.library {
        attrs.set(LIBRARY, &*to_line(library));
    }
    attrs
}
