//! Attr specs and arg specs.

use super::flaw::{Flaw, Result};
use super::{default, escape::unquote_text};
use opsmith_model::words::did_you_mean;
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, DType};
use pest::Parser;
use std::collections::BTreeMap;

#[derive(pest_derive::Parser)]
#[grammar = "spec/tokens.pest"]
#[grammar = "spec/spec.pest"]
struct Grammar;

type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// The attrs of an op, by name.
pub(super) type Attrs = BTreeMap<String, AttrDef>;

/// The kinds of attr that TensorFlow has.
const KINDS: [AttrKind; 8] = {
    use AttrKind::*;
    [String, Int, Float, Bool, Type, Shape, Tensor, Func]
};

/// The words that stand for several dtypes.
pub(super) const SHORTHANDS: [(&str, &[DType]); 4] = [
    ("numbertype", DType::NUMBER),
    ("numerictype", DType::NUMBER),
    ("realnumbertype", DType::REAL_NUMBER),
    ("quantizedtype", DType::QUANTIZED),
];

fn shorthand(word: &str) -> Option<&'static [DType]> {
    SHORTHANDS.iter().find(|(name, _)| *name == word).map(|(_, dtypes)| *dtypes)
}

/// Whether TensorFlow reads `word` as a dtype, that of a reference included.
fn names_dtype(word: &str) -> bool {
    DType::from_spec_name(word.strip_suffix("_ref").unwrap_or(word)).is_some()
}

fn describe(rule: Rule) -> &'static str {
    match rule {
        Rule::EOI => "the end",
        Rule::quoted => "a string in quotes",
        Rule::set => "a set in braces",
        Rule::minimum => "an integer",
        Rule::colon => "`:`",
        Rule::comma => "`,`",
        Rule::at_least => "`>=`",
        Rule::equals => "`=`",
        Rule::star => "`*`",
        Rule::close_brace => "`}`",
        Rule::close_paren => "`)`",
        _ => "a name",
    }
}

/// The name that a spec declares, and its other parts.
fn parse<'a>(rule: Rule, spec: &'a str, form: &str) -> Result<(Pair<'a>, Vec<Pair<'a>>)> {
    let mut pairs = Grammar::parse(rule, spec)
        .map_err(|error| Flaw::syntax(spec, &error, describe).help(form))?
        .flatten();
    Ok((pairs.next().expect("a spec starts with a name"), pairs.collect()))
}

/// Reads the string of `.Attr()`.
pub(super) fn attr(spec: &str) -> Result<AttrDef> {
    let form = "an attr is written `name: type`, then perhaps `>= minimum`, then `= default`";
    let (name, parts) = parse(Rule::attr, spec, form)?;
    let mut attr = AttrDef::new(attr_name(&name)?, AttrKind::Any);
    let mut in_set = false;
    for part in parts {
        match part.as_rule() {
            Rule::list => attr.list = true,
            Rule::set => in_set = true,
            Rule::name | Rule::quoted if in_set => add_member(&mut attr, &part)?,
            Rule::name => (attr.kind, attr.dtypes) = kind(&part)?,
            Rule::minimum => {
                attr.minimum = Some(part.as_str().parse().map_err(|_| {
                    Flaw::at(&part, format!("the minimum `{}` is too large", part.as_str()))
                        .help("it must fit a 64-bit integer")
                })?);
            }
            Rule::default => {
                let value = default::read(&attr, part.as_str());
                attr.default = Some(value.map_err(|flaw| flaw.shifted(part.as_span().start()))?);
            }
            _ => {}
        }
    }
    Ok(attr)
}

fn attr_name<'a>(pair: &Pair<'a>) -> Result<&'a str> {
    let name = pair.as_str();
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        Err(Flaw::at(pair, format!("`{name}` cannot name an attr")).help("start with a letter"))
    } else if names_dtype(name) {
        Err(Flaw::at(pair, format!("`{name}` is a dtype, so it cannot name an attr"))
            .help("choose another name"))
    } else {
        Ok(name)
    }
}

fn kind(pair: &Pair<'_>) -> Result<(AttrKind, Vec<DType>)> {
    let word = pair.as_str();
    if let Some(&kind) = KINDS.iter().find(|kind| kind.name() == word) {
        return Ok((kind, Vec::new()));
    }
    if let Some(dtypes) = shorthand(word) {
        return Ok((AttrKind::Type, dtypes.to_vec()));
    }
    let known = KINDS.iter().map(|kind| kind.name()).chain(SHORTHANDS.map(|(name, _)| name));
    let help = match DType::from_spec_name(word) {
        Some(dtype) => {
            let value = if dtype.is_float() { "float" } else { "int" };
            Some(format!("write `{value}` for a number, or `{{{word}}}` for a dtype"))
        }
        None if word == "list" => Some("name the type of its items: `list(int)`".into()),
        None => did_you_mean(word, known),
    };
    Err(Flaw::at(pair, format!("unknown attr type `{word}`"))
        .maybe_help(help)
        .help("use string, int, float, bool, type, shape, tensor, func, a set or a list"))
}

fn add_member(attr: &mut AttrDef, member: &Pair<'_>) -> Result<()> {
    let word = member.as_str();
    let kind = if member.as_rule() == Rule::quoted { AttrKind::String } else { AttrKind::Type };
    if ![AttrKind::Any, kind].contains(&attr.kind) {
        return Err(Flaw::at(member, format!("`{word}` is unlike the rest of its set"))
            .help("a set holds either dtypes or strings in quotes"));
    }
    attr.kind = kind;
    if kind == AttrKind::String {
        attr.choices.push(unquote_text(member)?);
    } else if let Some(dtypes) = shorthand(word) {
        attr.dtypes.extend(dtypes);
    } else if word == "realnumerictype" {
        attr.dtypes.extend(DType::REAL_NUMBER);
    } else if word.contains('_') && names_dtype(word) {
        return Err(Flaw::at(member, format!("TensorFlow cannot read `{word}` inside a set"))
            .help("it stops at the `_`; declare the attr as a plain `type`"));
    } else {
        let shorthands = SHORTHANDS.map(|(name, _)| name);
        attr.dtypes.push(DType::from_spec_name(word).ok_or_else(|| {
            Flaw::at(member, format!("unknown dtype `{word}`"))
                .maybe_help(suggest_dtype(word, shorthands))
                .help(format!("for a choice of strings, write `'{word}'`"))
        })?);
    }
    Ok(())
}

fn suggest_dtype<'a>(word: &str, others: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let meant = if word == "int" { Some(DType::I32) } else { DType::from_name(word) };
    match meant {
        Some(dtype) => Some(format!("did you mean `{}`?", dtype.spec_name())),
        None => did_you_mean(word, DType::ALL.iter().map(|it| it.spec_name()).chain(others)),
    }
}

/// Reads the string of `.Input()` or `.Output()`, whose type may be one of `attrs`.
pub(super) fn arg(spec: &str, attrs: &Attrs) -> Result<ArgDef> {
    let form = "an argument is written `name: type`, `name: N * type` or `name: Ref(type)`";
    let (name, parts) = parse(Rule::arg, spec, form)?;
    let is_ref = parts.iter().any(|part| part.as_rule() == Rule::reference);
    let mut words = parts.iter().filter(|part| part.as_rule() == Rule::name);
    let ty = words.next_back().expect("an argument has a type");
    let (name, ty) = (arg_name(&name)?, arg_type(ty, attrs)?);
    let arity = match words.next() {
        None => Arity::One,
        Some(count) if count.as_str().starts_with(|c: char| c.is_ascii_digit()) => {
            return Err(Flaw::at(count, format!("the count `{}` is not an attr", count.as_str()))
                .help("write `N * ...`, and add `.Attr(\"N: int\")`"));
        }
        Some(count) => Arity::Counted(count.as_str().into()),
    };
    Ok(ArgDef { arity, is_ref, ..ArgDef::new(name, ty) })
}

/// Whether `name` may name an input or output.
/// Whether TensorFlow lets an input or output have this name.
pub fn is_arg_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'))
}

fn arg_name<'a>(pair: &Pair<'a>) -> Result<&'a str> {
    let name = pair.as_str();
    if is_arg_name(name) {
        return Ok(name);
    }
    Err(Flaw::at(pair, format!("`{name}` cannot name an input or output"))
        .help("use lower-case letters, digits and `_`, and start with a letter"))
}

fn arg_type(pair: &Pair<'_>, attrs: &Attrs) -> Result<ArgType> {
    let word = pair.as_str();
    if let Some(dtype) = DType::from_spec_name(word) {
        return Ok(ArgType::Fixed(dtype));
    }
    if let Some(dtype) = word.strip_suffix("_ref").filter(|_| names_dtype(word)) {
        return Err(Flaw::at(pair, format!("`{word}` cannot be the type of an argument"))
            .help(format!("write `Ref({dtype})`")));
    }
    match attrs.get(word) {
        Some(attr) if attr.list && attr.kind == AttrKind::Type => Ok(ArgType::List(word.into())),
        Some(_) => Ok(ArgType::Attr(word.into())),
        None => Err(Flaw::at(pair, format!("unknown type `{word}`"))
            .maybe_help(suggest_dtype(word, attrs.keys().take(100).map(String::as_str)))
            .help(format!("name a dtype, or add `.Attr(\"{word}: type\")`"))),
    }
}
