//! Enums for attrs that allow only some strings, and for the enums of ODS.

use super::names::Scope;
use super::signature::Signature;
use opsmith_model::{AttrDef, AttrKind};
use proc_macro2::{Literal, TokenStream};
use quote::quote;
use std::collections::HashSet;

/// The word for each value of the attr, and the string or number that stands for that value.
fn cases(attr: &AttrDef) -> impl Iterator<Item = (&str, Literal)> {
    let mut seen = HashSet::new();
    let strings = attr.choices.iter().filter(move |&it| seen.insert(it));
    let is_numbered = attr.kind == AttrKind::Int;
    let enums =
        attr.ods.iter().filter(move |ods| (is_numbered && !ods.is_flags) || prefix(attr).is_some());
    let value = move |word, number| {
        if is_numbered { Literal::i64_unsuffixed(number) } else { Literal::string(word) }
    };
    (strings.map(|word| (word.as_str(), Literal::string(word)))).chain(
        enums
            .flat_map(|ods| &ods.cases)
            .map(move |(word, number)| (word.as_str(), value(word, *number))),
    )
}

fn prefix(attr: &AttrDef) -> Option<&String> {
    attr.ods.as_ref().filter(|_| attr.kind == AttrKind::Any && !attr.list)?.case_prefix.as_ref()
}

/// Whether the attr's enum holds all of its values. Flags also combine.
pub(super) fn is_closed(attr: &AttrDef) -> bool {
    attr.ods.as_ref().is_none_or(|ods| !ods.is_flags)
}

pub(super) fn has_enum(attr: &AttrDef) -> bool {
    cases(attr).next().is_some()
}

pub(super) fn expand(op: &Signature<'_>) -> TokenStream {
    let declarations = op.attrs.iter().filter_map(|attr| {
        let (name, owner) = (op.enumeration(attr.def)?, attr.ident.to_string());
        let mut variants = Scope::without([""]);
        let (variants, values): (Vec<_>, Vec<_>) =
            cases(attr.def).map(|(word, value)| (variants.variant(word), value)).unzip();
        let prefix = prefix(attr.def).map(|prefix| quote!(in #prefix));
        Some(quote!(ir::choices!(#name for #owner #prefix: #(#variants = #values),*);))
    });
    declarations.collect()
}
