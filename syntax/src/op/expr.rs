//! Expressions: the part of Rust's syntax that shape rules and bodies use.

use super::tokens::{self, separated, with_help, word};
use super::tokens::{eat, eat_word, error, expect, in_braces, in_brackets, in_parens, int};
use opsmith_model::compose::OpCall;
use opsmith_model::{Expr, Infix, Prefix, Real};
use syn::parse::ParseStream;
use syn::{Lit, LitInt, Result, Token, token};

/// The deepest that an expression may be; each operator of a chain and each `let` adds one.
const MAX_DEPTH: usize = 128;

/// Any `let`s, then an expression.
pub(super) fn block_contents(input: ParseStream) -> Result<Expr> {
    let mut bindings = Vec::new();
    while eat_word(input, "let") {
        let name = |input: ParseStream| Ok(word(input, "a variable's name")?.0);
        let names = match input.peek(token::Paren) {
            true => in_parens(input, |inside| separated(inside, name))?,
            false => vec![name(input)?],
        };
        expect(input, "=", "`let name = value;`")?;
        bindings.push((names, expr(input)?));
        expect(input, ";", "`let name = value;`")?;
    }
    let result = expr(input)?;
    if input.peek(Token![;]) {
        return Err(error(input.span(), "a block must end in its value", "remove this `;`"));
    }
    bindings.into_iter().try_rfold(result, |rest, (names, value)| {
        let binding = match <[_; 1]>::try_from(names) {
            Ok([name]) => Expr::Let(name, value.into(), rest.into()),
            Err(names) => Expr::Unpack(names, value.into(), rest.into()),
        };
        bounded(input, binding)
    })
}

pub(super) fn expr(input: ParseStream) -> Result<Expr> {
    infix(input, 0)
}

/// `[m, ..s]`
pub(super) fn list(input: ParseStream) -> Result<Expr> {
    let item = |input: ParseStream| match eat(input, "..") {
        true if input.is_empty() || input.peek(Token![,]) => Ok(Expr::Spread(Expr::Unknown.into())),
        true => Ok(Expr::Spread(expr(input)?.into())),
        false => expr(input),
    };
    in_brackets(input, |inside| separated(inside, item)).map(Expr::List)
}

/// What follows an `if`, with arms that `arm` reads.
pub(super) fn conditional(
    input: ParseStream,
    mut arm: impl FnMut(ParseStream) -> Result<Expr>,
) -> Result<Expr> {
    let mut cases = Vec::new();
    loop {
        if input.peek(Token![if]) {
            return Err(error(
                input.span(),
                "a condition starts with `if`",
                "put it in parentheses",
            ));
        }
        cases.push((expr(input)?, in_braces(input, &mut arm)?));
        if !eat_word(input, "else") {
            return Err(
                input.error(with_help("expected `else`", "both cases need a value".to_owned()))
            );
        }
        if !eat_word(input, "if") {
            break;
        }
    }
    cases.into_iter().try_rfold(in_braces(input, arm)?, |no, (condition, yes)| {
        bounded(input, Expr::If(condition.into(), yes.into(), no.into()))
    })
}

fn infix(input: ParseStream, loosest: u8) -> Result<Expr> {
    let mut left = prefixed(input)?;
    while eat_word(input, "as") {
        left = bounded(input, Expr::Cast(left.into(), word(input, "a dtype")?.0))?;
    }
    let mut compared = false;
    loop {
        let span = input.span();
        let mut operators = Infix::ALL.iter().filter(|it| it.precedence() >= loosest);
        let Some(&operator) = operators.find(|it| eat(input, it.symbol())) else { return Ok(left) };
        if std::mem::replace(&mut compared, operator.is_comparison()) && compared {
            return Err(error(span, "comparisons cannot be chained", "join them with `&&`"));
        }
        let right = infix(input, operator.precedence() + 1)?;
        left = bounded(input, Expr::Infix(operator, left.into(), right.into()))?;
    }
}

fn prefixed(input: ParseStream) -> Result<Expr> {
    let mut prefixes = Vec::new();
    loop {
        if !(input.peek(Token![-]) && input.peek2(LitInt)) && eat(input, "-") {
            prefixes.push(Prefix::Neg);
        } else if eat(input, "!") {
            prefixes.push(Prefix::Not);
        } else {
            break;
        }
    }
    let mut operand = atom(input)?;
    while input.peek(token::Bracket) {
        operand = bounded(input, Expr::Index(operand.into(), in_brackets(input, expr)?.into()))?;
    }
    if input.peek(Token![.]) && !input.peek(Token![..]) {
        return Err(error(input.span(), "there are no methods here", "call a function: `exp(x)`"));
    }
    prefixes.into_iter().try_rfold(operand, |operand, prefix| match (prefix, operand) {
        (Prefix::Neg, Expr::Float(Real(real))) => Ok(Expr::Float(Real(-real))),
        (prefix, operand) => bounded(input, Expr::Prefix(prefix, operand.into())),
    })
}

fn atom(input: ParseStream) -> Result<Expr> {
    if input.peek(LitInt) || input.peek(Token![-]) && input.peek2(LitInt) {
        int(input).map(Expr::Int)
    } else if input.peek(Lit) {
        match input.parse()? {
            Lit::Float(real) => Ok(Expr::Float(Real(real.base10_parse()?))),
            Lit::Bool(flag) => Ok(Expr::Bool(flag.value)),
            Lit::Str(text) => Ok(Expr::String(text.value())),
            other => Err(error(other.span(), "unsupported literal", "use a number or a string")),
        }
    } else if input.peek(token::Bracket) {
        list(input)
    } else if input.peek(token::Brace) {
        in_braces(input, block_contents)
    } else if input.peek(token::Paren) {
        let items = in_parens(input, |inside| separated(inside, expr))?;
        Ok(<[_; 1]>::try_from(items).map_or_else(Expr::Tuple, |[only]| only))
    } else if eat_word(input, "if") {
        conditional(input, block_contents)
    } else if eat_word(input, "_") {
        Ok(Expr::Unknown)
    } else {
        let (name, _) = word(input, "an expression")?;
        if eat(input, "::") {
            op_call(input, Some(name), tokens::name(input, "an op's name")?.0)
        } else if !input.peek(token::Paren) {
            Ok(Expr::Name(name))
        } else if name.trim_start_matches('_').starts_with(char::is_uppercase) {
            op_call(input, None, name)
        } else {
            Ok(Expr::Call(name, in_parens(input, |inside| separated(inside, expr))?))
        }
    }
}

/// What follows an op's name: `(x, -1; keep_dims = true, epsilon, ..)`.
fn op_call(input: ParseStream, dialect: Option<String>, name: String) -> Result<Expr> {
    let operand = |input: ParseStream| match expr(input)? {
        Expr::Name(name) if input.peek(Token![=]) || input.peek(Token![:]) => {
            let help = format!("write `Op(operands; {name} = value)`");
            Err(error(input.span(), "attrs come after a `;`", help))
        }
        operand => Ok(operand),
    };
    in_parens(input, |inside| {
        let (operands, mut forwards) = (separated(inside, operand)?, false);
        let attr = |input: ParseStream| {
            if eat(input, "..") {
                forwards = true;
                return Ok(None);
            }
            let (name, _) = word(input, "an attr's name")?;
            Ok(Some((name, eat(input, "=").then(|| expr(input)).transpose()?)))
        };
        let attrs = if eat(inside, ";") { separated(inside, attr)? } else { Vec::new() };
        let attrs = attrs.into_iter().flatten().collect();
        Ok(Expr::Op(OpCall { dialect, name, operands, attrs, forwards }.into()))
    })
}

/// Refuses an expression that later, recursive steps could not walk.
fn bounded(input: ParseStream, expr: Expr) -> Result<Expr> {
    if expr.depth() <= MAX_DEPTH {
        return Ok(expr);
    }
    let message = format!("this expression is deeper than the limit of {MAX_DEPTH}");
    Err(error(input.span(), message, "split the op in two; they fuse when they run"))
}
