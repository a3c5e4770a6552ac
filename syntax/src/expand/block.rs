//! The expansion of an `op!` block.

use super::{Clash, DialectCode, Extent, Paths, allowed_lints, dialects, op};
use crate::Callable;
use crate::op::{Parsed, parse_block};
use opsmith_model::{Fault, Place};
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;

/// A module for each dialect of the block, or errors that point into the block.
pub fn block(tokens: TokenStream) -> TokenStream {
    let (ir, tf) = (syn::parse_quote!(::opsmith::ir), syn::parse_quote!(::opsmith::tf));
    block_in(tokens, &Paths { ir, tf: Some(tf) }, Extent::Kernel)
}

/// Like [`block`], for a crate that knows opsmith by other paths.
pub fn block_in(tokens: TokenStream, paths: &Paths, extent: Extent) -> TokenStream {
    let (mut ops, mut errors) = parse_block(tokens);
    // The valid ops are still expanded, so that code which uses them adds no errors of its own.
    ops.retain(|op| {
        let faults = op.def.check();
        let is_valid = faults.is_empty();
        errors.extend(faults.into_iter().map(|fault| op.diagnose(fault)));
        is_valid
    });
    let defs: Vec<_> = ops.iter().map(|op| &op.def).collect();
    let callable = Callable::new(defs.iter().copied());
    // An op with an error is missing here, so calls of it would seem to be at fault.
    for op in ops.iter().filter(|_| errors.is_empty()).collect::<Vec<_>>() {
        errors.extend(op.def.check_calls(&callable).into_iter().map(|fault| op.diagnose(fault)));
    }
    let code = dialects(&defs, paths, extent).unwrap_or_else(|clashes| {
        let diagnose = |clash: Clash| {
            ops[clash.second].diagnose(Fault::new(Place::Op, clash.message).help(clash.help))
        };
        errors.extend(clashes.into_iter().map(diagnose));
        Vec::new()
    });
    let errors = errors.iter().map(syn::Error::to_compile_error);
    code.into_iter().map(|dialect| module(dialect, &ops, extent)).chain(errors).collect()
}

/// The path as the user wrote it, resolved where the block stands.
fn shape_fn(op: &Parsed) -> Option<TokenStream> {
    let (_, path) = op.parts.iter().find(|(place, _)| *place == Place::ShapeFn)?;
    Some(quote!({
        use super::super::*;
        #path
    }))
}

fn module(
    DialectCode { module, items, dtypes, ops }: DialectCode,
    parsed: &[Parsed],
    extent: Extent,
) -> TokenStream {
    let lints = allowed_lints();
    let (names, positions): (Vec<_>, Vec<_>) = ops.into_iter().unzip();
    let contents = positions.iter().map(|&at| &parsed[at]).map(|parsed| {
        let items = op(&parsed.def, shape_fn(parsed), extent).items;
        located(items, Span::call_site().located_at(parsed.name), 1)
    });
    quote! {
        pub mod #module {
            #lints
            #items
            pub mod dtypes { #dtypes }
            #(mod #names { #contents })*
        }
    }
}

/// Moves signatures to their op's name, so that the compiler's notes show the definition's line.
fn located(tokens: TokenStream, span: Span, depth: usize) -> TokenStream {
    let moved = tokens.into_iter().map(|token| {
        let mut token = match token {
            TokenTree::Group(group) if depth > 0 && group.delimiter() == Delimiter::Parenthesis => {
                Group::new(group.delimiter(), located(group.stream(), span, depth - 1)).into()
            }
            other => other,
        };
        token.set_span(span);
        token
    });
    moved.collect()
}
