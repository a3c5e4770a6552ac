//! Prose as doc comments.

pub(super) use crate::markdown::{block, code, line, paragraphs};

use proc_macro2::TokenStream;
use quote::quote;

/// Doc attributes for Markdown that is known to be harmless.
pub(super) fn outer(markdown: &str) -> TokenStream {
    let lines = markdown.trim_end().lines().map(spaced);
    quote!(#(#[doc = #lines])*)
}

/// Like [`outer`], for the enclosing module.
pub(super) fn inner(markdown: &str) -> TokenStream {
    let lines = markdown.lines().map(spaced);
    quote!(#(#![doc = #lines])*)
}

fn spaced(line: &str) -> String {
    format!(" {line}").trim_end().into()
}
