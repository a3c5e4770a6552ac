//! Writing definitions. Each is taken apart in full, so a new field of the model cannot be lost.

use super::schema::{self, VERSION};
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, Expr, OpDef, ShapeFn};
use opsmith_syntax::op;
use serde::Serialize;
use serde_yaml::{Mapping, Value, with::singleton_map_recursive};

/// Prints definitions so that [`read`](super::read) gives them back exactly: one document for each
/// run of ops of one dialect.
pub fn print(defs: &[OpDef]) -> String {
    let documents = defs.chunk_by(|a, b| a.dialect == b.dialect).map(|defs| {
        let document = schema::Document::<Mapping> {
            version: Some(VERSION),
            dialect: Some(defs[0].dialect.clone()),
            ops: defs.iter().map(|def| (def.name.as_str().into(), definition(def))).collect(),
            overlays: Mapping::new(),
        };
        serde_yaml::to_string(&terse(&document)).expect("plain values always print")
    });
    documents.collect::<Vec<_>>().join("---\n")
}

/// The keys that do not hold their default.
fn terse<T: Serialize + Default>(keys: &T) -> Mapping {
    let [mut keys, defaults] = [keys, &T::default()].map(|it| {
        match singleton_map_recursive::serialize(it, serde_yaml::value::Serializer) {
            Ok(Value::Mapping(keys)) => keys,
            _ => unreachable!("the schema is made of structs"),
        }
    });
    keys.retain(|key, value| defaults.get(key) != Some(value));
    keys
}

/// The type alone, if nothing else is said.
fn short(keys: Mapping) -> Value {
    keys.get("type").filter(|_| keys.len() == 1).cloned().unwrap_or(keys.into())
}

fn prose(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

fn definition(def: &OpDef) -> Value {
    let OpDef {
        dialect: _,
        name: _,
        rust_name,
        summary,
        description,
        inputs,
        outputs,
        attrs,
        regions,
        successors,
        traits,
        ods_traits,
        effects,
        deprecation,
        conditions,
        shape_fn,
        body,
        composite,
        gradient,
        rewrites,
    } = def.clone();
    let (shape_fn, cpp_shape_fn) = match shape_fn {
        Some(ShapeFn::Rust(path)) => (Some(path), None),
        Some(ShapeFn::Cpp(code)) => (None, Some(code)),
        None => (None, None),
    };
    Value::from(terse(&schema::Op::<Mapping> {
        summary: prose(&summary),
        description: prose(&description),
        rust_name,
        traits,
        deprecation,
        inputs: inputs.into_iter().enumerate().map(arg).collect(),
        outputs: outputs.into_iter().enumerate().map(arg).collect(),
        attrs: attrs.into_iter().map(attr).collect(),
        order: Vec::new(),
        r#where: conditions.iter().map(Expr::to_string).collect(),
        shape_fn,
        cpp_shape_fn,
        body: body.or(composite).as_ref().map(Expr::to_string),
        gradient: gradient.as_ref().map(ToString::to_string),
        rewrites: rewrites.iter().map(ToString::to_string).collect(),
        regions,
        successors,
        ods_traits,
        effects,
    }))
}

fn arg((position, arg): (usize, ArgDef)) -> (Value, Value) {
    let text = op::arg_type(&arg);
    let ArgDef { name, doc, ty, arity, is_ref, shape, value, effects, full_type } = arg;
    let common = schema::Arg { doc: prose(&doc), full_type, effects, ..Default::default() };
    let keys = match ty {
        ArgType::Constraint(constraint) => schema::Arg {
            shape: shape.as_ref().map(Expr::to_string),
            value: value.as_ref().map(Expr::to_string),
            arity: (arity != Arity::One).then_some(arity),
            r#ref: is_ref,
            constraint: Some(*constraint),
            ..common
        },
        _ => schema::Arg {
            r#type: Some(text),
            arity: matches!(arity, Arity::Nested(_)).then_some(arity),
            ..common
        },
    };
    (if name.is_empty() { position.into() } else { name.into() }, short(terse(&keys)))
}

fn attr(attr: AttrDef) -> (Value, Value) {
    let (text, has_default) = (op::attr_type(&attr), op::attr_value(&attr).is_some());
    let AttrDef {
        name,
        doc,
        kind,
        default,
        dtypes,
        choices,
        derived,
        ods,
        list: _,
        optional: _,
        minimum: _,
        element: _,
    } = attr;
    let keys = schema::Attr {
        r#type: Some(text),
        doc: prose(&doc),
        derived,
        foreign_default: default.filter(|_| !has_default),
        dtypes: if kind == AttrKind::Type { Vec::new() } else { dtypes },
        choices: if kind == AttrKind::String { Vec::new() } else { choices },
        constraint: ods.map(|it| *it),
    };
    (name.into(), short(terse(&keys)))
}
