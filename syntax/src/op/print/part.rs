//! The text of one name, argument, attr or value.

use opsmith_model::words::commas;
use opsmith_model::{
    ArgDef, ArgType, Arity, AttrDef, AttrKind, AttrValue, BString, DType, Expr, OpDef, Tensor,
    with_element,
};

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A word, or else a string.
pub(super) fn name(text: &str) -> String {
    if is_word(text) { text.into() } else { format!("{text:?}") }
}

/// The name of a type parameter, kept apart from the words that may stand in its place.
fn parameter(name: &str) -> String {
    let raw = if ["const", "if", "Option", "Ref"].contains(&name) { "r#" } else { "" };
    format!("{raw}{name}")
}

/// An expression that no `;` or brace of its own can be taken to end.
pub(super) fn enclosed(expr: &Expr) -> String {
    if matches!(expr, Expr::Let(..) | Expr::Unpack(..)) {
        format!("({{ {expr} }})")
    } else {
        expr.to_string()
    }
}

/// What follows an argument's name and colon: `[T[m, n]; N]`.
pub fn arg_type(arg: &ArgDef) -> String {
    let dtype = match &arg.ty {
        ArgType::Fixed(dtype) => dtype.to_string(),
        ArgType::Attr(name) | ArgType::List(name) => parameter(name),
        ArgType::Constraint(_) => "_".into(),
    };
    let tensor = arg.shape.as_ref().map_or(dtype.clone(), |shape| shaped(&dtype, shape));
    let group = match &arg.arity {
        Arity::One => tensor,
        Arity::Counted(count) => format!("[{tensor}; {count}]"),
        Arity::Variadic | Arity::Nested(_) => format!("[{tensor}]"),
        Arity::Optional => format!("Option<{tensor}>"),
    };
    let group = if arg.is_ref { format!("Ref<{group}>") } else { group };
    assigned(group, arg.value.as_ref().map(enclosed))
}

fn shaped(dtype: &str, shape: &Expr) -> String {
    let Expr::If(condition, yes, no) = shape else { return format!("{dtype}{shape}") };
    let (yes, other) = (shaped(dtype, yes), shaped(dtype, no));
    let other = if matches!(**no, Expr::If(..)) { other } else { format!("{{ {other} }}") };
    match **condition {
        Expr::If(..) => format!("if ({condition}) {{ {yes} }} else {other}"),
        _ => format!("if {} {{ {yes} }} else {other}", enclosed(condition)),
    }
}

fn assigned(target: String, value: Option<String>) -> String {
    match value {
        Some(value) => format!("{target} = {value}"),
        None => target,
    }
}

/// The attr as it is written in angle brackets, if it types or counts something and fits there.
pub(super) fn generic(def: &OpDef, attr: &AttrDef) -> Option<String> {
    let of_tensor = def.attrs.iter().any(|it| it.element.as_ref() == Some(&attr.name));
    let used = of_tensor || def.derivations(attr).any(|it| Some(it) != attr.derived);
    let prefix = match (attr.kind, attr.list, attr.minimum) {
        _ if !used || attr.optional || !is_word(&attr.name) => return None,
        (AttrKind::Type, false, None) => "",
        (AttrKind::Type, true, Some(_)) => "..",
        (AttrKind::Int, false, Some(_)) => "const ",
        _ => return None,
    };
    let least = attr.minimum.filter(|&least| least != 0).map(|least| format!("{least}.."));
    let bounds: Vec<_> = dtype_set(&attr.dtypes).into_iter().chain(least).collect();
    let colon = if bounds.is_empty() { "" } else { ": " };
    let declared = format!("{prefix}{}{colon}{}", parameter(&attr.name), bounds.join(" + "));
    Some(assigned(declared, attr_value(attr)))
}

/// What follows an attr's name and colon: `[int] >= 4 = [1, 1, 1, 1]`.
pub fn attr_type(attr: &AttrDef) -> String {
    let item = match (attr.kind, &attr.element) {
        (AttrKind::Type, _) => dtype_set(&attr.dtypes),
        (AttrKind::String, _) if !attr.choices.is_empty() => {
            Some(format!("{{{}}}", commas(attr.choices.iter().map(|it| format!("{it:?}")))))
        }
        (AttrKind::Tensor, Some(element)) => Some(format!("tensor<{element}>")),
        _ => None,
    };
    let item = item.unwrap_or_else(|| attr.kind.name().into());
    let ty = if attr.list { format!("[{item}]") } else { item };
    let ty = if attr.optional { format!("Option<{ty}>") } else { ty };
    let least = attr.minimum.map(|least| format!(" >= {least}")).unwrap_or_default();
    assigned(ty + &least, attr_value(attr))
}

/// The dtypes in their order, with a set's name wherever its members come in a row.
fn dtype_set(mut dtypes: &[DType]) -> Option<String> {
    let mut names = Vec::new();
    while let Some(first) = dtypes.first() {
        let set = DType::SETS.iter().find(|(_, members)| dtypes.starts_with(members));
        let (name, len) = set.map_or((first.name(), 1), |(name, members)| (*name, members.len()));
        if names.is_empty() && len == dtypes.len() && set.is_some() {
            return Some(name.into());
        }
        names.push(name);
        dtypes = &dtypes[len..];
    }
    (!names.is_empty()).then(|| format!("{{{}}}", commas(names)))
}

/// The attr's default, if it has one that `op!` can write.
pub fn attr_value(attr: &AttrDef) -> Option<String> {
    match attr.default.as_ref()? {
        AttrValue::List(items) if attr.list => {
            let items: Option<Vec<_>> = items.iter().map(|it| item(attr.kind, it)).collect();
            Some(format!("[{}]", commas(items?)))
        }
        value => item(attr.kind, value).filter(|_| !attr.list),
    }
}

fn item(kind: AttrKind, value: &AttrValue) -> Option<String> {
    Some(match (kind, value) {
        (AttrKind::String, AttrValue::String(text)) => string(text),
        (AttrKind::Float, AttrValue::Float(real)) => format!("{:?}", real.0 as f32),
        (AttrKind::Double, AttrValue::Float(real)) => real.to_string(),
        (AttrKind::Int, AttrValue::Int(_))
        | (AttrKind::Bool, AttrValue::Bool(_))
        | (AttrKind::Type, AttrValue::Type(_)) => value.to_string(),
        (AttrKind::Shape, AttrValue::Shape(shape)) => shape.to_string().replace('?', "_"),
        (AttrKind::Tensor, AttrValue::Tensor(it)) => tensor(it)?,
        (AttrKind::Func, AttrValue::Func(func)) if func.attrs.is_empty() => {
            format!("{:?}", func.name)
        }
        (AttrKind::Any, AttrValue::Foreign(text)) => format!("{text:?}"),
        _ => return None,
    })
}

fn string(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => format!("{text:?}"),
        Err(_) => format!("b\"{}\"", bytes.escape_ascii()),
    }
}

fn tensor(tensor: &Tensor) -> Option<String> {
    let elements = with_element!(tensor.dtype(), plain T => {
        commas(tensor.elements::<T>().ok()?.iter().map(|element| format!("{element:?}")))
    }, _ => match tensor.elements::<BString>() {
        Ok(strings) => commas(strings.iter().map(|it| string(it))),
        Err(_) => format!("b\"{}\"", tensor.bytes().escape_ascii()),
    });
    Some(format!("{}{:?}({elements})", tensor.dtype(), tensor.shape()))
}
