//! From a definition to its chain, as C++.

use super::chain::FLAGS;
use super::default::{FIELDS, enum_name};
use super::escape::quote;
use super::parse::SHORTHANDS;
use super::{doc, shape_fn, tensor};
use opsmith_model::words::commas;
use opsmith_model::{
    ArgDef, ArgType, Arity, AttrDef, AttrKind, AttrValue, DType, FuncRef, OpDef, Property, Shape,
    Tensor, Trait, with_element,
};

/// The `REGISTER_OP` statement for `def`, with its docs and its shape function.
///
/// What a chain has no place for, such as a body, is left out. An argument or attr of a type that
/// TensorFlow lacks is written so that TensorFlow refuses it.
pub fn print(def: &OpDef) -> String {
    let literal = |text: &str| quote(text.as_bytes(), '"');
    let mut calls = Vec::new();
    calls.extend(def.inputs.iter().map(|it| format!("Input({})", literal(&arg(it)))));
    calls.extend(def.outputs.iter().map(|it| format!("Output({})", literal(&arg(it)))));
    calls.extend(def.attrs.iter().map(|it| format!("Attr({})", literal(&attr(def, it)))));
    let method = |wanted: &Trait| FLAGS.iter().find(|(_, flag)| flag == wanted);
    calls.extend(def.traits.iter().filter_map(method).map(|(name, _)| format!("{name}()")));
    if let Some(it) = &def.deprecation {
        calls.push(format!("Deprecated({}, {})", it.version, literal(&it.explanation)));
    }
    calls.push(format!("SetShapeFn({})", shape_fn::code(def)));
    if let Some(text) = doc::print(def) {
        let mut delimiters = (0..).map(|n| if n == 0 { "doc".into() } else { format!("doc{n}") });
        let delimiter =
            delimiters.find(|it| !text.contains(&format!("){it}\""))).unwrap_or_default();
        calls.push(format!("Doc(R\"{delimiter}(\n{text}\n){delimiter}\")"));
    }
    format!("REGISTER_OP({})\n    .{};\n", literal(&def.name), calls.join("\n    ."))
}

fn arg(arg: &ArgDef) -> String {
    let ty = match &arg.ty {
        ArgType::Fixed(dtype) => dtype.spec_name(),
        ArgType::Attr(name) | ArgType::List(name) => name,
        ArgType::Constraint(_) => "?",
    };
    let ty = match &arg.arity {
        Arity::One => ty.into(),
        Arity::Counted(count) => format!("{count} * {ty}"),
        Arity::Variadic | Arity::Optional | Arity::Nested(_) => format!("? * {ty}"),
    };
    if arg.is_ref { format!("{}: Ref({ty})", arg.name) } else { format!("{}: {ty}", arg.name) }
}

fn attr(def: &OpDef, attr: &AttrDef) -> String {
    let base = match attr.kind {
        AttrKind::Type => dtypes(attr),
        AttrKind::String if !attr.choices.is_empty() => {
            format!("{{{}}}", commas(attr.choices.iter().map(|it| quote(it.as_bytes(), '\''))))
        }
        kind => kind.name().into(),
    };
    let ty = if attr.list { format!("list({base})") } else { base };
    // With no minimum, TensorFlow would take that of a group to be 1.
    let sizes = |property| matches!(property, Property::Count | Property::DTypes);
    let is_length =
        || def.derivations(attr).any(|it| sizes(it.property) && attr.derived != Some(it));
    let minimum = attr.minimum.or_else(|| is_length().then_some(0)).map(|it| format!(" >= {it}"));
    let default = attr.default.as_ref().map(|default| format!(" = {}", value(default)));
    format!("{}: {ty}{}{}", attr.name, minimum.unwrap_or_default(), default.unwrap_or_default())
}

/// The dtypes of `attr`, less those that a set cannot name; any if the default needs one of them.
fn dtypes(attr: &AttrDef) -> String {
    let dtypes = attr.dtypes.iter().copied().filter(|it| !it.spec_name().contains('_')).collect();
    let nameable = AttrDef { dtypes, ..attr.clone() };
    let fits = attr.default.as_ref().is_none_or(|default| nameable.admit(default).is_ok());
    let (mut rest, mut words) = (&nameable.dtypes[..], Vec::new());
    while let Some(first) = rest.first() {
        let shorthand = SHORTHANDS.iter().find(|(_, dtypes)| rest.starts_with(dtypes));
        let (word, len) = shorthand.map_or((first.spec_name(), 1), |(it, all)| (it, all.len()));
        words.push(word);
        rest = &rest[len..];
    }
    match words[..] {
        _ if words.is_empty() || !fits => "type".into(),
        [shorthand] if nameable.dtypes.len() > 1 => shorthand.into(),
        _ => format!("{{{}}}", commas(words)),
    }
}

fn value(attr: &AttrValue) -> String {
    match attr {
        AttrValue::String(bytes) => quote(bytes, '\''),
        AttrValue::Float(real) => format!("{:?}", real.0 as f32),
        AttrValue::Type(dtype) => enum_name(*dtype),
        AttrValue::Shape(it) => shape(it),
        AttrValue::Tensor(it) => tensor(it),
        AttrValue::Func(it) => func(it),
        AttrValue::List(items) => format!("[{}]", commas(items.iter().map(value))),
        _ => attr.to_string(),
    }
}

fn message(fields: impl IntoIterator<Item = String>) -> String {
    let fields: Vec<_> = fields.into_iter().collect();
    if fields.is_empty() { "{}".into() } else { format!("{{ {} }}", fields.join(" ")) }
}

fn shape(shape: &Shape) -> String {
    let Some(dims) = shape.dims() else { return "{ unknown_rank: true }".into() };
    message(dims.iter().map(|dim| format!("dim {{ size: {} }}", dim.unwrap_or(-1))))
}

fn tensor(tensor: &Tensor) -> String {
    let dtype = tensor.dtype();
    let listed = match dtype {
        DType::String => {
            let strings = tensor.elements::<opsmith_model::BString>().unwrap_or_default();
            Some(commas(strings.iter().map(|it| quote(it, '\''))))
        }
        DType::F16 | DType::BF16 => None,
        _ => with_element!(dtype, plain T => {
            let elements = tensor.elements::<T>().unwrap_or_default();
            Some(commas(elements.iter().map(|it| format!("{it:?}"))))
        }, _ => None),
    };
    let elements = match listed {
        Some(list) => format!("{}: [{list}]", tensor::field(dtype)),
        None => format!("tensor_content: {}", quote(tensor.bytes(), '\'')),
    };
    let head =
        format!("dtype: {} tensor_shape {}", enum_name(dtype), shape(&Shape::of(tensor.shape())));
    message([head].into_iter().chain((!tensor.is_empty()).then_some(elements)))
}

fn func(func: &FuncRef) -> String {
    let attrs = func.attrs.iter().map(|(key, value)| {
        format!("attr {{ key: {} value {{ {} }} }}", quote(key.as_bytes(), '\''), tagged(value))
    });
    message([format!("name: {}", quote(func.name.as_bytes(), '\''))].into_iter().chain(attrs))
}

/// A value as the field of its kind: `i: 3`.
fn tagged(attr: &AttrValue) -> String {
    match attr {
        AttrValue::List(items) => format!("list {}", message(items.iter().map(tagged))),
        AttrValue::Placeholder(name) => format!("placeholder: {}", quote(name.as_bytes(), '\'')),
        _ => {
            let field = FIELDS.iter().find(|(_, kind)| AttrDef::new("", *kind).admit(attr).is_ok());
            format!("{}: {}", field.map_or("?", |(name, _)| name), value(attr))
        }
    }
}
