//! Attr values as the C++ text that ODS holds defaults in.

use super::dtype;
use opsmith_model::words::commas;
use opsmith_model::{AttrKind, AttrValue, BString, DType, FuncRef, Real, Shape, Tensor};

/// The value that `cpp` stands for, if it is one of the forms that ODS files use.
pub fn parse(cpp: &str, kind: AttrKind, list: bool) -> Option<AttrValue> {
    let cpp = cpp.trim();
    if list {
        let items = items(cpp)?.into_iter().map(|item| parse(item, kind, false));
        return items.collect::<Option<_>>().map(AttrValue::List);
    }
    Some(match kind {
        AttrKind::Int => AttrValue::Int(int(cpp)?),
        AttrKind::Float => AttrValue::Float(Real(float::<f32>(cpp)?.into())),
        AttrKind::Double => AttrValue::Float(Real(float(cpp)?)),
        AttrKind::Bool => AttrValue::Bool(cpp.parse().ok().or_else(|| Some(int(cpp)? != 0))?),
        AttrKind::String => AttrValue::String(whole_string(cpp)?),
        AttrKind::Type => AttrValue::Type(element_type(cpp)?),
        AttrKind::Shape if cpp.ends_with("nullopt") => AttrValue::Shape(Box::new(Shape::UNKNOWN)),
        AttrKind::Shape => {
            let dims = items(cpp)?
                .into_iter()
                .map(|it| if it.ends_with("kDynamic") { Some(-1) } else { int(it) });
            AttrValue::Shape(Box::new(dims.collect::<Option<Vec<_>>>()?.as_slice().into()))
        }
        AttrKind::Tensor => AttrValue::Tensor(Box::new(tensor(cpp)?)),
        AttrKind::Func => {
            let name = whole_string(cpp)?.try_into().ok()?;
            AttrValue::Func(Box::new(FuncRef { name, ..FuncRef::default() }))
        }
        AttrKind::Any => return None,
    })
}

/// C++ for a value, which [`parse`] reads back; `None` if there is none.
pub fn print(value: &AttrValue, kind: AttrKind) -> Option<String> {
    let float = kind.name();
    let ty =
        |dtype| format!("::mlir::parseType(\"{}\", $_builder.getContext())", dtype::to_mlir(dtype));
    Some(match value {
        AttrValue::Foreign(cpp) => cpp.clone(),
        _ if kind == AttrKind::Any => return None,
        AttrValue::Int(i64::MIN) => "INT64_MIN".into(),
        AttrValue::Int(_) | AttrValue::Bool(_) => value.to_string(),
        AttrValue::Float(Real(real)) if real.is_nan() => {
            format!("std::numeric_limits<{float}>::quiet_NaN()")
        }
        AttrValue::Float(Real(real)) if real.is_infinite() => {
            format!(
                "{}std::numeric_limits<{float}>::infinity()",
                if *real < 0.0 { "-" } else { "" }
            )
        }
        AttrValue::Float(_) if kind == AttrKind::Float => format!("{value}f"),
        AttrValue::Float(real) => real.to_string(),
        AttrValue::String(text) => format!("\"{}\"", escape(text)),
        AttrValue::Func(func) if func.attrs.is_empty() => {
            format!("\"{}\"", escape(func.name.as_bytes()))
        }
        &AttrValue::Type(dtype) => ty(dtype),
        AttrValue::Shape(shape) => match shape.dims() {
            None => "std::nullopt".into(),
            Some(dims) => {
                let dims = dims.iter().map(|dim| {
                    dim.map_or("::mlir::ShapedType::kDynamic".into(), |it| it.to_string())
                });
                format!("llvm::ArrayRef<int64_t>({{{}}})", commas(dims))
            }
        },
        AttrValue::Tensor(tensor) if tensor.dtype().size() > 0 => format!(
            "::mlir::DenseElementsAttr::getFromRawBuffer(::mlir::RankedTensorType::get({{{}}}, {}), {{\"{}\", {}}})",
            commas(tensor.shape()),
            ty(tensor.dtype()),
            escape(tensor.bytes()),
            tensor.bytes().len(),
        ),
        AttrValue::List(items) => {
            let items: Option<Vec<_>> = items.iter().map(|item| print(item, kind)).collect();
            format!("{{{}}}", commas(items?))
        }
        AttrValue::Func(_) | AttrValue::Tensor(_) | AttrValue::Placeholder(_) => return None,
    })
}

/// The inside of a string literal. `$` is escaped too, since it starts ODS's substitutions.
pub fn escape(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' if byte != b'$' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    escaped.collect()
}

/// The items of `{a, b}`, which may follow a type or be the argument of its constructor.
fn items(cpp: &str) -> Option<Vec<&str>> {
    let (before, rest) = cpp.split_once('{').unwrap_or((cpp, ""));
    let is_container =
        before.is_empty() || before.contains("ArrayRef") || before.contains("ector<");
    match rest.trim_end_matches(')').strip_suffix('}') {
        Some(inside) if is_container => split_at_commas(inside),
        _ => (is_container && before.ends_with(">()")).then(Vec::new),
    }
}

fn split_at_commas(cpp: &str) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    while let Some(&byte) = cpp.as_bytes().get(at) {
        match byte {
            b'"' => at = cpp.len() - string(&cpp[at..])?.1.len() - 1,
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth -= 1,
            b',' if depth == 0 => parts.push(cpp[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
        at += 1;
    }
    parts.extend(Some(cpp[start..].trim()).filter(|last| !last.is_empty()));
    Some(parts)
}

/// The arguments of `cpp` if it calls a function whose name ends in `name`.
fn arguments<'c>(cpp: &'c str, name: &str) -> Option<Vec<&'c str>> {
    let (function, rest) = cpp.split_once('(')?;
    split_at_commas(rest.strip_suffix(')').filter(|_| function.ends_with(name))?)
}

fn int(cpp: &str) -> Option<i64> {
    match cpp.trim_start_matches("::").trim_start_matches("std::") {
        "INT64_MAX" | "numeric_limits<int64_t>::max()" => return Some(i64::MAX),
        "INT64_MIN" | "numeric_limits<int64_t>::min()" => return Some(i64::MIN),
        "INT32_MAX" | "numeric_limits<int32_t>::max()" => return Some(i32::MAX.into()),
        "INT32_MIN" | "numeric_limits<int32_t>::min()" => return Some(i32::MIN.into()),
        _ => {}
    }
    let (sign, digits) = cpp.strip_prefix('-').map_or((1, cpp), |rest| (-1, rest));
    let digits = digits.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, digits) = match digits.strip_prefix("0x") {
        Some(hex) => (16, hex),
        None => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    (sign * i128::from(u64::from_str_radix(digits, radix).ok()?)).try_into().ok()
}

fn float<T: std::str::FromStr>(cpp: &str) -> Option<T> {
    let (sign, size) = cpp.split_at(usize::from(cpp.starts_with('-')));
    let size = match size {
        _ if size == "INFINITY" || size.ends_with("::infinity()") => "inf",
        _ if size == "NAN" || size.ends_with("::quiet_NaN()") => "nan",
        _ if size.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            size.trim_end_matches(['f', 'F'])
        }
        _ => return None,
    };
    format!("{sign}{size}").parse().ok()
}

fn whole_string(cpp: &str) -> Option<BString> {
    string(cpp).filter(|(_, rest)| rest.is_empty()).map(|(text, _)| text)
}

/// The string literal that `cpp` starts with, and the text after it.
pub fn string(cpp: &str) -> Option<(BString, &str)> {
    let mut rest = cpp.strip_prefix('"')?;
    let mut text = BString::default();
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        text.extend_from_slice(plain.as_bytes());
        let Some(escape) = special.strip_prefix('\\') else { return Some((text, &special[1..])) };
        let digits = |from: usize, radix, most| {
            let length =
                escape[from..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            Some((u8::from_str_radix(&escape[from..from + length], radix).ok()?, from + length))
        };
        let (byte, length) = match escape.bytes().next()? {
            b'n' => (b'\n', 1),
            b'r' => (b'\r', 1),
            b't' => (b'\t', 1),
            itself @ (b'\\' | b'"' | b'\'' | b'?') => (itself, 1),
            b'x' => digits(1, 16, usize::MAX)?,
            _ => digits(0, 8, 3)?,
        };
        text.push(byte);
        rest = &escape[length..];
    }
}

fn element_type(cpp: &str) -> Option<DType> {
    if let Some(arguments) = arguments(cpp, "parseType") {
        return dtype::from_mlir(str::from_utf8(&whole_string(arguments.first()?)?).ok()?);
    }
    let getter = cpp.strip_prefix("$_builder.get")?;
    match getter.strip_prefix("IntegerType(") {
        Some(width) => dtype::from_mlir(&format!("i{}", width.strip_suffix(')')?)),
        None => dtype::from_mlir(&getter.strip_suffix("Type()")?.to_lowercase()),
    }
}

fn tensor(cpp: &str) -> Option<Tensor> {
    let [ty, buffer] = arguments(cpp, "getFromRawBuffer")?[..] else { return None };
    let [sizes, element] = arguments(ty, "RankedTensorType::get")?[..] else { return None };
    let sizes: Vec<usize> =
        items(sizes)?.into_iter().map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let bytes = whole_string(items(buffer)?.first()?)?;
    Tensor::from_bytes(element_type(element)?, &sizes, &bytes).ok()
}
