//! A `REGISTER_OP` chain pasted into `op!`, where it arrives as Rust tokens.

use super::Parsed;
use super::tokens::with_help;
use crate::spec::{self, Argument, Call, ChainError, Site};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Ident, LitStr, Result, Token, parenthesized};

/// Reads one chain, from the macro's name through the `;`, if there is one.
pub(super) fn parse(input: ParseStream, dialect: &str) -> Result<Parsed> {
    let (start, name) = link(input)?;
    let (name, name_span) = match &name[..] {
        [tokens] => literals.parse2(tokens.clone())?,
        _ => return Err(Error::new(start.span(), "expected the op's name, as one string")),
    };
    let mut links = Vec::new();
    while input.parse::<Option<Token![.]>>()?.is_some() {
        links.push(link(input)?);
    }
    input.parse::<Option<Token![;]>>()?;

    let call = |(method, args): &(Ident, Vec<TokenStream>)| Call {
        method: method.to_string(),
        args: args.iter().map(argument).collect(),
    };
    let calls: Vec<_> = links.iter().map(call).collect();
    let locate = |ChainError { site, message, help }| {
        let message = with_help(message, help);
        match site {
            Site::Name => Error::new(name_span, message),
            Site::Method(call) => Error::new(links[call].0.span(), message),
            Site::Argument(call, position) => Error::new_spanned(&links[call].1[position], message),
            Site::Text(call, _) => Error::new_spanned(&links[call].1[0], message),
        }
    };
    let chain = spec::interpret(dialect, &name, &calls).map_err(|errors| {
        let combine = |mut all: Error, next| {
            all.combine(next);
            all
        };
        errors.into_iter().map(locate).reduce(combine).expect("a refused chain has an error")
    })?;
    let parts = chain.parts.into_iter().map(|(place, call)| (place, links[call].1[0].clone()));
    Ok(Parsed { def: chain.def, name: name_span, parts: parts.collect() })
}

/// Reads `Name(arguments)`.
fn link(input: ParseStream) -> Result<(Ident, Vec<TokenStream>)> {
    let name = input.parse()?;
    let inside;
    parenthesized!(inside in input);
    let tokens: Vec<_> = inside.parse::<TokenStream>()?.into_iter().collect();
    let args = tokens.split(|token| matches!(token, TokenTree::Punct(it) if it.as_char() == ','));
    let args = args.filter(|arg| !arg.is_empty());
    Ok((name, args.map(|arg| arg.iter().cloned().collect()).collect()))
}

fn argument(tokens: &TokenStream) -> Argument {
    let literal = literals.parse2(tokens.clone()).map(|(text, _)| text);
    let text = literal.or_else(|_| helper_call.parse2(tokens.clone()));
    text.map_or_else(|_| Argument::Code(tokens.to_string()), Argument::Text)
}

/// Adjacent string literals, joined as C++ does.
fn literals(input: ParseStream) -> Result<(String, Span)> {
    let first: LitStr = input.parse()?;
    let mut text = first.value();
    while !input.is_empty() {
        text += &input.parse::<LitStr>()?.value();
    }
    Ok((text, first.span()))
}

/// A call such as `tensorflow::GetPaddingAttrString()`.
fn helper_call(input: ParseStream) -> Result<String> {
    input.parse::<Option<Token![::]>>()?;
    while input.peek2(Token![::]) {
        input.parse::<Ident>()?;
        input.parse::<Token![::]>()?;
    }
    let (function, args) = link(input)?;
    let spec = spec::attr_helper(&function.to_string()).filter(|_| args.is_empty());
    spec.map(String::from).ok_or_else(|| input.error("not one of TensorFlow's attr helpers"))
}
