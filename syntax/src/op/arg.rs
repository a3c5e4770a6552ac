//! Inputs and outputs.

use super::expr;
use super::tokens::{eat, eat_word, error, expect, in_brackets, name, word};
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, DType, Expr, Side};
use syn::parse::ParseStream;
use syn::{Result, Token, token};

/// `x: T[m, n]`, `values: [T; N]` or, for an output, `size: i32[] = rank(x)`
pub(super) fn parse(input: ParseStream, side: Side) -> Result<ArgDef> {
    let name = name(input, "an argument's name")?.0;
    expect(input, ":", "an argument as `x: T`")?;
    // The type is a name until `resolve` has seen the attrs, which may come later.
    let mut arg = ArgDef::new(name, ArgType::Attr(String::new()));
    arg.is_ref = eat_word(input, "Ref");
    wrapped_if(arg.is_ref, input, |input| group(input, &mut arg))?;
    let span = input.span();
    if eat(input, "=") {
        if side == Side::Input {
            return Err(error(span, "an input has no default", "put attrs after a `;`"));
        }
        arg.value = Some(expr::expr(input)?);
    }
    Ok(arg)
}

/// Decides whether an argument's type names a dtype, a type attr or a type list.
pub(super) fn resolve(arg: &mut ArgDef, attrs: &[AttrDef]) {
    let ArgType::Attr(name) = &arg.ty else { return };
    match (attrs.iter().find(|attr| attr.name == *name), DType::from_name(name)) {
        (Some(attr), _) if attr.list => arg.ty = ArgType::List(name.clone()),
        (None, Some(dtype)) => arg.ty = ArgType::Fixed(dtype),
        _ => {}
    }
}

fn wrapped_if(
    wrapped: bool,
    input: ParseStream,
    parse: impl FnOnce(ParseStream) -> Result<()>,
) -> Result<()> {
    if !wrapped {
        return parse(input);
    }
    input.parse::<Token![<]>()?;
    parse(input)?;
    input.parse::<Token![>]>().map(drop)
}

fn group(input: ParseStream, arg: &mut ArgDef) -> Result<()> {
    if input.peek(token::Bracket) {
        return in_brackets(input, |inside| {
            tensor(inside, arg)?;
            arg.arity = match eat(inside, ";") {
                true => Arity::Counted(word(inside, "the name of a count, such as `N`")?.0),
                false => Arity::Variadic,
            };
            Ok(())
        });
    }
    let optional = eat_word(input, "Option");
    arg.arity = if optional { Arity::Optional } else { Arity::One };
    wrapped_if(optional, input, |input| tensor(input, arg))
}

fn tensor(input: ParseStream, arg: &mut ArgDef) -> Result<()> {
    let mut dtype = None;
    arg.shape = shaped(input, &mut dtype)?;
    arg.ty = ArgType::Attr(dtype.unwrap_or_default());
    Ok(())
}

/// `T`, `T[m, n]`, or an `if` that chooses between shapes of one dtype.
fn shaped(input: ParseStream, dtype: &mut Option<String>) -> Result<Option<Expr>> {
    if eat_word(input, "if") {
        let any_shape = || Expr::spread_of(Expr::Unknown);
        let arm = |arm: ParseStream| Ok(shaped(arm, dtype)?.unwrap_or_else(any_shape));
        return expr::conditional(input, arm).map(Some);
    }
    let (name, span) = word(input, "a dtype or a type parameter")?;
    let first = dtype.get_or_insert_with(|| name.clone());
    if *first != name {
        return Err(error(span, "these cases differ in dtype", format!("use `{first}` in both")));
    }
    input.peek(token::Bracket).then(|| expr::list(input)).transpose()
}
