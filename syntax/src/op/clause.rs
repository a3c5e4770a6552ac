//! What may follow an op: its `gradient`, and `rewrite`s.

use super::marks::Marks;
use super::tokens::{eat, eat_word, error, expect, word};
use super::{Parsed, expr};
use opsmith_model::Place;
use opsmith_model::compose::{Gradient, Rewrite};
use proc_macro2::{TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::{Result, Token};

fn is(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

/// Whether the value of the clause that starts with these tokens comes next, so that braces there
/// end it. `None` if they start no clause, but perhaps an op of such a name.
pub(super) fn awaits_block(mut item: &[TokenTree]) -> Option<bool> {
    while let [hash, _, rest @ ..] = item
        && is(hash, '#')
    {
        item = rest;
    }
    match item {
        [TokenTree::Ident(word), bar, rest @ ..] if word == "gradient" && is(bar, '|') => {
            Some(rest.iter().position(|it| is(it, '|')).is_some_and(|at| at + 1 == rest.len()))
        }
        [TokenTree::Ident(word), TokenTree::Ident(_), rest @ ..] if word == "rewrite" => {
            Some(matches!(rest, [.., equals, angle] if is(equals, '=') && is(angle, '>')))
        }
        _ => None,
    }
}

pub(super) fn is_clause(item: &TokenStream) -> bool {
    awaits_block(&item.clone().into_iter().collect::<Vec<_>>()).is_some()
}

/// Adds a clause to the op that it follows.
pub(super) fn parse(input: ParseStream, op: Option<&mut Parsed>) -> Result<()> {
    Marks::parse(input)?.into_doc()?;
    let (keyword, span) = word(input, "a clause")?;
    let Some(op) = op else {
        return Err(error(span, format!("this {keyword} follows no op"), "put it after its op"));
    };
    if keyword == "rewrite" {
        let rewrite = op.part(Place::Rewrite(op.def.rewrites.len()), input, rewrite)?;
        op.def.rewrites.push(rewrite);
    } else if op.def.gradient.is_some() {
        return Err(error(span, format!("`{}` has a gradient already", op.def.name), "remove one"));
    } else {
        op.def.gradient = Some(op.part(Place::Gradient, input, gradient)?);
    }
    if eat(input, ";") || input.is_empty() {
        return Ok(());
    }
    Err(error(input.span(), format!("the {keyword} does not end"), "put a `;` before this"))
}

/// `|g, _| value`
pub(super) fn gradient(input: ParseStream) -> Result<Gradient> {
    const FORM: &str = "`gradient |g| value`, with a name for each output's gradient";
    expect(input, "|", FORM)?;
    let mut seeds = Vec::new();
    while !eat(input, "|") {
        let (seed, _) = word(input, "a name for an output's gradient")?;
        seeds.push((seed != "_").then_some(seed));
        if !input.peek(Token![|]) {
            expect(input, ",", FORM)?;
        }
    }
    Ok(Gradient { seeds, value: expr::expr(input)? })
}

/// `pattern if guard => replacement`
pub(super) fn rewrite(input: ParseStream) -> Result<Rewrite> {
    let pattern = expr::expr(input)?;
    let guard = eat_word(input, "if").then(|| expr::expr(input)).transpose()?;
    expect(input, "=>", "`rewrite Neg(Neg(x)) => x;`")?;
    Ok(Rewrite { pattern, guard, replacement: expr::expr(input)? })
}
