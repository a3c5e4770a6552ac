//! The `op!` language, as tokens in the macro and as text in `.op` files.

mod arg;
mod attr;
mod clause;
mod expr;
mod item;
mod marks;
mod pasted;
mod print;
mod tokens;

pub use print::{arg_type, attr_type, attr_value, print, signature};

use crate::{Diagnostic, Diagnostics, Located, Source, Span};
use opsmith_model::compose::{Gradient, Rewrite};
use opsmith_model::{ArgDef, AttrDef, Expr, Fault, OpDef, Place, ShapeFn, Side};
use proc_macro2::{TokenStream, TokenTree};
use std::sync::Arc;
use syn::parse::{ParseStream, Parser};

/// The longest text. All of it is made tokens, which take far more memory, before any is checked.
const MAX_BYTES: usize = 16 << 20;

/// A definition, with the tokens of each of its parts.
pub(crate) struct Parsed {
    pub def: OpDef,
    pub name: proc_macro2::Span,
    pub parts: Vec<(Place, TokenStream)>,
}

impl Parsed {
    /// Points a fault at the tokens that caused it.
    pub fn diagnose(&self, fault: Fault) -> syn::Error {
        let message = tokens::with_help(fault.message, fault.help);
        let Some((_, part)) = self.parts.iter().find(|(place, _)| *place == fault.place) else {
            return syn::Error::new(self.name, message);
        };
        match fault
            .word
            .and_then(|word| tokens::words(part.clone(), &word).get(fault.skipped).copied())
        {
            Some(span) => syn::Error::new(span, message),
            None => syn::Error::new_spanned(part, message),
        }
    }
}

/// Parses a block. An item with an error does not hide the errors of the others.
pub(crate) fn parse_block(block: TokenStream) -> (Vec<Parsed>, Vec<syn::Error>) {
    if let Err(error) = tokens::check_limits(&block) {
        return (Vec::new(), vec![error]);
    }
    let (mut ops, mut errors) = (Vec::new(), Vec::new());
    // A clause belongs to the item before it, and is passed over if that has an error.
    let (mut dialect, mut follows_op) = (None, Some(false));
    for item in item::split(block) {
        if !clause::is_clause(&item) {
            let parsed = (|input: ParseStream| item::parse(input, &mut dialect)).parse2(item);
            follows_op = parsed.as_ref().ok().map(Option::is_some);
            parsed.map_or_else(|error| errors.extend(error), |op| ops.extend(op));
        } else if let Some(follows_op) = follows_op {
            let op = ops.last_mut().filter(|_| follows_op);
            errors.extend((|input: ParseStream| clause::parse(input, op)).parse2(item).err());
        }
    }
    (ops, errors)
}

/// Reads a `.op` file: the inside of an `op!` block.
pub fn read(source: &Arc<Source>) -> Result<Vec<Located>, Diagnostics> {
    let whole = source.span(0..source.text.len());
    let (ops, errors) = parse_block(lex(&source.text, &whole)?);
    let locate = |op: Parsed| {
        let parts = op.parts.into_iter().filter_map(|(place, part)| {
            let mut spans = part.into_iter().map(|token: TokenTree| token.span().byte_range());
            let first = spans.next()?;
            Some((place, source.span(first.start..spans.last().unwrap_or(first).end)))
        });
        Located { def: op.def, span: source.span(op.name.byte_range()), parts: parts.collect() }
    };
    let errors = errors.iter().map(|it| diagnostic(it, source.span(it.span().byte_range())));
    let (mut errors, ops): (_, Vec<_>) =
        (Diagnostics(errors.collect()), ops.into_iter().map(locate).collect());
    // The caller checks only what it is given, and it is given nothing after an error.
    if !errors.0.is_empty() {
        ops.iter().for_each(|op| errors.add(op.check()));
        errors.0.sort_by_key(|error| error.span.as_ref().map(|span| span.range.start));
    }
    errors.or(ops)
}

/// Reads a condition, or a body without its braces. Errors point at `origin`.
pub fn read_expr(text: &str, origin: &Span) -> Result<Expr, Diagnostic> {
    read_fragment(text, origin, expr::block_contents)
}

/// Reads what follows `gradient`. Errors point at `origin`.
pub fn read_gradient(text: &str, origin: &Span) -> Result<Gradient, Diagnostic> {
    read_fragment(text, origin, clause::gradient)
}

/// Reads what follows `rewrite`. Errors point at `origin`.
pub fn read_rewrite(text: &str, origin: &Span) -> Result<Rewrite, Diagnostic> {
    read_fragment(text, origin, clause::rewrite)
}

/// Reads what follows an attr's name and colon. Errors point at `origin`.
pub fn read_attr(text: &str, origin: &Span) -> Result<AttrDef, Diagnostic> {
    read_fragment(&format!("_: {text}"), origin, attr::declared)
}

/// Reads what follows the name and colon of an argument of an op with these `attrs`.
pub fn read_arg(
    text: &str,
    side: Side,
    attrs: &[AttrDef],
    origin: &Span,
) -> Result<ArgDef, Diagnostic> {
    let parse = |input: ParseStream| arg::parse(input, side);
    let mut arg = read_fragment(&format!("_: {text}"), origin, parse)?;
    arg::resolve(&mut arg, attrs);
    Ok(arg)
}

/// Reads the path of a shape function. Errors point at `origin`.
pub fn read_shape_fn(text: &str, origin: &Span) -> Result<ShapeFn, Diagnostic> {
    read_fragment(text, origin, syn::Path::parse_mod_style).map(|path| marks::shape_fn(&path))
}

fn read_fragment<P: Parser>(text: &str, origin: &Span, parser: P) -> Result<P::Output, Diagnostic> {
    let tokens = lex(text, origin)?;
    tokens::check_limits(&tokens)
        .and_then(|()| parser.parse2(tokens))
        .map_err(|error| diagnostic(&error, origin.clone()))
}

fn lex(text: &str, origin: &Span) -> Result<TokenStream, Diagnostic> {
    if text.len() > MAX_BYTES {
        let message = format!("{origin:?}: this is past the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Diagnostic::general(message).help("split it into several".to_owned()));
    }
    text.parse().map_err(|error: proc_macro2::LexError| {
        let at = origin.range.start + error.span().byte_range().start;
        let span = if origin.text() == text { origin.source.span(at..at) } else { origin.clone() };
        Diagnostic::new(span, "this is not made of Rust tokens")
            .help("look for an unmatched bracket, an open quote or a stray character".to_owned())
    })
}

fn diagnostic(error: &syn::Error, span: Span) -> Diagnostic {
    let text = error.to_string();
    match text.split_once(tokens::HELP) {
        Some((message, help)) => Diagnostic::new(span, message).help(help.to_owned()),
        None => Diagnostic::new(span, text),
    }
}
