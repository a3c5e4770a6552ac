//! Small steps that all parts of the parser take.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use std::fmt::Display;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Error, LitInt, LitStr, Result, Token};

/// The deepest that brackets may nest.
const MAX_NESTING: usize = 64;

/// Any `f64` can be written out in fewer. `syn` takes time by the square of their number.
const MAX_DIGITS: usize = 400;

/// Separates an error's message from its suggestion.
pub(super) const HELP: &str = "\nhelp: ";

pub(super) fn with_help(message: impl Display, help: impl Into<Option<String>>) -> String {
    match help.into() {
        Some(help) => format!("{message}{HELP}{help}"),
        None => message.to_string(),
    }
}

pub(super) fn error(span: Span, message: impl Display, help: impl Into<String>) -> Error {
    Error::new(span, with_help(message, help.into()))
}

/// Refuses input that would overflow the stack of a recursive parser, or take it too long.
pub(super) fn check_limits(tokens: &TokenStream) -> Result<()> {
    let mut open = vec![tokens.clone().into_iter()];
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(TokenTree::Group(group)) if open.len() > MAX_NESTING => {
                let message = format!("brackets nest deeper than the limit of {MAX_NESTING}");
                return Err(error(group.span_open(), message, "name inner parts with `let`"));
            }
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(TokenTree::Literal(literal)) if is_long_number(&literal.to_string()) => {
                let message = format!("this number is past the limit of {MAX_DIGITS} digits");
                return Err(error(literal.span(), message, "write it with an exponent"));
            }
            Some(_) => {}
            None => drop(open.pop()),
        }
    }
    Ok(())
}

fn is_long_number(literal: &str) -> bool {
    literal.len() > MAX_DIGITS && literal.starts_with(|it: char| it.is_ascii_digit())
}

/// Each place where `word` stands.
pub(super) fn words(tokens: TokenStream, word: &str) -> Vec<Span> {
    let within = |token| match token {
        TokenTree::Ident(ident) if ident.unraw() == word => vec![ident.span()],
        TokenTree::Group(group) => words(group.stream(), word),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(within).collect()
}

/// Runs a parser, and returns the tokens that it read as well.
pub(super) fn recorded<T>(
    input: ParseStream,
    parse: impl FnOnce(ParseStream) -> Result<T>,
) -> Result<(T, TokenStream)> {
    let mut cursor = input.cursor();
    let parsed = parse(input)?;
    let mut tokens = TokenStream::new();
    while let Some((token, rest)) = cursor.token_tree().filter(|_| cursor != input.cursor()) {
        tokens.extend([token]);
        cursor = rest;
    }
    Ok((parsed, tokens))
}

/// A word. Rust's keywords are words like any other.
pub(super) fn word(input: ParseStream, what: &str) -> Result<(String, Span)> {
    let ident = Ident::parse_any(input).map_err(|_| input.error(format!("expected {what}")))?;
    Ok((ident.unraw().to_string(), ident.span()))
}

/// A word, or a string for a name that is not one.
pub(super) fn name(input: ParseStream, what: &str) -> Result<(String, Span)> {
    match input.parse::<Option<LitStr>>()? {
        Some(text) => Ok((text.value(), text.span())),
        None => word(input, what),
    }
}

pub(super) fn at_word(input: ParseStream, word: &str) -> bool {
    input.cursor().ident().is_some_and(|(ident, _)| ident == word)
}

pub(super) fn eat_word(input: ParseStream, word: &str) -> bool {
    at_word(input, word) && Ident::parse_any(input).is_ok()
}

/// Reads the punctuation `symbol` if it comes next.
pub(super) fn eat(input: ParseStream, symbol: &str) -> bool {
    let step = input.step(|cursor| {
        let rest = symbol.chars().try_fold(*cursor, |cursor, wanted| {
            cursor.punct().filter(|(punct, _)| punct.as_char() == wanted).map(|(_, rest)| rest)
        });
        Ok((rest.is_some(), rest.unwrap_or(*cursor)))
    });
    step.unwrap_or(false)
}

pub(super) fn expect(input: ParseStream, symbol: &str, example: &str) -> Result<()> {
    match eat(input, symbol) {
        true => Ok(()),
        false => {
            Err(input.error(with_help(format!("expected `{symbol}`"), format!("write {example}"))))
        }
    }
}

pub(super) fn int(input: ParseStream) -> Result<i64> {
    let sign = if eat(input, "-") { "-" } else { "" };
    let literal: LitInt = input.parse()?;
    format!("{sign}{}", literal.base10_digits())
        .parse()
        .map_err(|_| Error::new(literal.span(), "this integer does not fit in 64 bits"))
}

/// Items between commas, up to the end of the input, a `;` or a `>`.
pub(super) fn separated<T>(
    input: ParseStream,
    mut item: impl FnMut(ParseStream) -> Result<T>,
) -> Result<Vec<T>> {
    let at_end = || input.is_empty() || input.peek(Token![;]) || input.peek(Token![>]);
    let mut items = Vec::new();
    while !at_end() {
        items.push(item(input)?);
        if !at_end() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(items)
}

macro_rules! delimited {
    ($($name:ident $delimiters:ident)*) => {$(
        pub(super) fn $name<T>(
            input: ParseStream,
            parse: impl FnOnce(ParseStream) -> Result<T>,
        ) -> Result<T> {
            let inside;
            syn::$delimiters!(inside in input);
            let parsed = parse(&inside)?;
            if inside.is_empty() { Ok(parsed) } else { Err(inside.error("unexpected token")) }
        }
    )*};
}

delimited!(in_parens parenthesized in_brackets bracketed in_braces braced);
