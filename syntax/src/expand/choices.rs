//! Enums for attrs that allow only some strings, and for the enums of ODS.

use super::names::Scope;
use super::signature::Signature;
use opsmith_model::{AttrDef, AttrKind};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// The word for each value of the attr, and that value.
fn cases(attr: &AttrDef) -> impl Iterator<Item = (&str, Literal)> {
    let strings =
        attr.choices.iter().enumerate().filter(|(at, it)| !attr.choices[..*at].contains(it));
    // Flags combine, so no one variant could stand for a value of them.
    let numbered = attr.ods.iter().filter(|ods| attr.kind == AttrKind::Int && !ods.is_flags);
    let numbers = numbered.flat_map(|ods| &ods.cases);
    (strings.map(|(_, word)| (word.as_str(), Literal::string(word))))
        .chain(numbers.map(|(word, number)| (word.as_str(), Literal::i64_unsuffixed(*number))))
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
        Some(quote!(ir::choices!(#name for #owner: #(#variants = #values),*);))
    });
    declarations.collect()
}
