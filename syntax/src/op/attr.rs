//! Attrs: those in angle brackets, those after the `;`, and their default values.

use super::expr;
use super::tokens::{at_word, name, separated, word};
use super::tokens::{eat, eat_word, error, expect, in_braces, in_brackets, in_parens, int};
use opsmith_model::words::{commas, did_you_mean};
use opsmith_model::{AttrDef, AttrKind, AttrValue, BString, DType, Expr, FuncRef, Real, Shape};
use opsmith_model::{Tensor, with_element};
use proc_macro2::Span;
use syn::parse::ParseStream;
use syn::{Error, Lit, LitBool, LitInt, LitStr, Result, Token, token};

/// `T: Float = f32`, `const N: 2..` or `..Tinputs: Float + 1..`
pub(super) fn generic(input: ParseStream) -> Result<AttrDef> {
    let count = eat_word(input, "const");
    let list = !count && eat(input, "..");
    let kind = if count { AttrKind::Int } else { AttrKind::Type };
    let mut attr = AttrDef::new(word(input, "a type parameter, such as `T`")?.0, kind);
    attr.list = list;
    attr.minimum = (count || list).then_some(0);
    let mut bounded = eat(input, ":");
    while bounded {
        if count || input.peek(LitInt) {
            attr.minimum = Some(int(input)?);
            expect(input, "..", "a least count as `2..`")?;
        } else {
            attr.dtypes.extend(dtype_set(input)?);
        }
        bounded = eat(input, "+");
    }
    with_default(input, attr)
}

/// `axis: int = 0`, `strides: [int] >= 4` or `limit: Option<float>`
pub(super) fn declared(input: ParseStream) -> Result<AttrDef> {
    let mut attr = AttrDef::new(name(input, "an attr's name")?.0, AttrKind::Any);
    expect(input, ":", "an attr as `axis: int`")?;
    attr.optional = eat_word(input, "Option");
    if attr.optional {
        input.parse::<Token![<]>()?;
    }
    attr.list = input.peek(token::Bracket);
    match attr.list {
        true => in_brackets(input, |inside| item_type(inside, &mut attr))?,
        false => item_type(input, &mut attr)?,
    }
    if attr.optional {
        input.parse::<Token![>]>()?;
    }
    if eat(input, ">=") {
        attr.minimum = Some(int(input)?);
    }
    with_default(input, attr)
}

fn with_default(input: ParseStream, mut attr: AttrDef) -> Result<AttrDef> {
    if eat(input, "=") {
        attr.default = Some(value(input, &attr)?);
    }
    Ok(attr)
}

fn item_type(input: ParseStream, attr: &mut AttrDef) -> Result<()> {
    let choices = |it: ParseStream| separated(it, |it| Ok(it.parse::<LitStr>()?.value()));
    if input.peek(token::Brace) && in_braces(&input.fork(), choices).is_ok_and(|it| !it.is_empty())
    {
        (attr.kind, attr.choices) = (AttrKind::String, in_braces(input, choices)?);
        return Ok(());
    }
    if input.peek(token::Brace) || DType::SETS.iter().any(|(set, _)| at_word(input, set)) {
        (attr.kind, attr.dtypes) = (AttrKind::Type, dtype_set(input)?);
        return Ok(());
    }
    let (kind, span) = word(input, "an attr's type, such as `int`")?;
    attr.kind = AttrKind::ALL.into_iter().find(|it| it.name() == kind).ok_or_else(|| {
        let kinds = AttrKind::ALL.map(AttrKind::name);
        let help = match DType::from_name(&kind) {
            Some(dtype) if dtype.is_float() => Some("did you mean `float`?".into()),
            Some(dtype) if dtype.is_int() => Some("did you mean `int`?".into()),
            _ if kind == "list" => Some("write a list as `[int]`".into()),
            _ => did_you_mean(&kind, kinds),
        };
        let help = help.unwrap_or_else(|| format!("the types of attrs are {}", commas(kinds)));
        error(span, format!("unknown attr type `{kind}`"), help)
    })?;
    if attr.kind == AttrKind::Tensor && eat(input, "<") {
        attr.element = Some(word(input, "a type parameter")?.0);
        input.parse::<Token![>]>()?;
    }
    Ok(())
}

/// `Float`, `f32` or `{Float, i32}`
fn dtype_set(input: ParseStream) -> Result<Vec<DType>> {
    let members = |input: ParseStream| {
        let (name, span) = word(input, "a dtype or a set of dtypes")?;
        match DType::SETS.iter().find(|(set, _)| *set == name) {
            Some((_, members)) => Ok(members.to_vec()),
            None => Ok(vec![dtype(&name, span, DType::SETS)?]),
        }
    };
    if !input.peek(token::Brace) {
        return members(input);
    }
    let span = input.span();
    let set = in_braces(input, |inside| separated(inside, members))?.concat();
    if set.is_empty() {
        return Err(error(span, "this set is empty", "leave it out to allow every dtype"));
    }
    Ok(set)
}

fn dtype(name: &str, span: Span, sets: &[(&'static str, &[DType])]) -> Result<DType> {
    DType::from_name(name).ok_or_else(|| {
        let known = sets.iter().map(|set| set.0).chain(DType::ALL.iter().map(|it| it.name()));
        let help = DType::from_spec_name(name).map(|dtype| format!("did you mean `{dtype}`?"));
        let help = help.or_else(|| did_you_mean(name, known));
        error(span, format!("unknown dtype `{name}`"), help.unwrap_or("try `f32` or `i64`".into()))
    })
}

/// A value of the attr's type.
pub(super) fn value(input: ParseStream, attr: &AttrDef) -> Result<AttrValue> {
    let span = input.span();
    let item = |input: ParseStream| item_value(input, attr.kind);
    let value = match attr.list {
        true => in_brackets(input, |inside| separated(inside, item)).map(AttrValue::List),
        false => item(input),
    };
    value.map_err(|cause| match cause.to_string().starts_with("expected") {
        true => {
            let example = if attr.list { "[]" } else { example(attr.kind) };
            let message = format!("expected a value of type `{}`", attr.type_name());
            error(span, message, format!("write it like `{example}`"))
        }
        false => cause,
    })
}

fn example(kind: AttrKind) -> &'static str {
    match kind {
        AttrKind::String | AttrKind::Func | AttrKind::Any => "\"text\"",
        AttrKind::Int => "1",
        AttrKind::Float | AttrKind::Double => "0.5",
        AttrKind::Bool => "false",
        AttrKind::Type => "f32",
        AttrKind::Shape => "[_, 3]",
        AttrKind::Tensor => "i32[2](1, 2)",
    }
}

fn item_value(input: ParseStream, kind: AttrKind) -> Result<AttrValue> {
    Ok(match kind {
        AttrKind::String => AttrValue::String(bytes(input)?),
        AttrKind::Int => AttrValue::Int(int(input)?),
        AttrKind::Float => AttrValue::Float(Real(real::<f32>(input)?.into())),
        AttrKind::Double => AttrValue::Float(Real(real(input)?)),
        AttrKind::Bool => AttrValue::Bool(input.parse::<LitBool>()?.value),
        AttrKind::Type => {
            let (name, span) = word(input, "a dtype")?;
            AttrValue::Type(dtype(&name, span, &[])?)
        }
        AttrKind::Shape => AttrValue::Shape(shape(input)?.into()),
        AttrKind::Tensor => AttrValue::Tensor(tensor(input)?.into()),
        AttrKind::Func => {
            let name = input.parse::<LitStr>()?.value();
            AttrValue::Func(FuncRef { name, ..FuncRef::default() }.into())
        }
        AttrKind::Any => AttrValue::Foreign(input.parse::<LitStr>()?.value()),
    })
}

fn bytes(input: ParseStream) -> Result<BString> {
    match input.parse()? {
        Lit::Str(text) => Ok(text.value().into()),
        Lit::ByteStr(bytes) => Ok(bytes.value().into()),
        other => Err(Error::new(other.span(), "expected a string")),
    }
}

/// A number, `inf` or `nan`.
fn real<T: std::str::FromStr>(input: ParseStream) -> Result<T> {
    let span = input.span();
    let sign = if eat(input, "-") { "-" } else { "" };
    let digits = match input.parse() {
        Ok(Lit::Int(int)) => int.base10_digits().into(),
        Ok(Lit::Float(real)) => real.base10_digits().into(),
        _ => word(input, "a number")?.0,
    };
    format!("{sign}{digits}").parse().map_err(|_| Error::new(span, "expected a number"))
}

/// `[2, _]`, or `[..]` for an unknown rank.
fn shape(input: ParseStream) -> Result<Shape> {
    let malformed = Error::new(input.span(), "expected a shape");
    let Expr::List(dims) = expr::list(input)? else { return Err(malformed) };
    if dims == [Expr::Spread(Expr::Unknown.into())] {
        return Ok(Shape::UNKNOWN);
    }
    let dim = |dim| match dim {
        Expr::Int(size @ 0..) => Some(Some(size)),
        Expr::Unknown => Some(None),
        _ => None,
    };
    dims.into_iter().map(dim).collect::<Option<_>>().ok_or(malformed)
}

/// `i32[2](1, 2)`
fn tensor(input: ParseStream) -> Result<Tensor> {
    let (name, span) = word(input, "a dtype")?;
    let dtype = dtype(&name, span, &[])?;
    let sizes = shape(input)?.sizes().ok_or_else(|| Error::new(span, "expected a known shape"))?;
    macro_rules! filled {
        ($element:expr) => {
            Tensor::new(&sizes, in_parens(input, |it| separated(it, $element))?)
                .map(Tensor::into_dyn)
        };
    }
    match dtype {
        DType::String => filled!(bytes),
        DType::Bool => filled!(|it| Ok(it.parse::<LitBool>()?.value)),
        _ => with_element!(dtype, number T => filled!(real::<T>), _ => {
            Tensor::from_bytes(dtype, &sizes, &in_parens(input, bytes)?)
        }),
    }
    .map_err(|cause| Error::new(span, cause))
}
