//! An op's verifier, and the accessors of an op that has passed it.

use super::docs;
use super::signature::{Count, Named, Signature, fixed_element};
use opsmith_model::{ArgDef, Side};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

/// Its methods are `#[inline]`, so that no machine code is made for those that go unused.
pub(super) fn expand(op: &Signature<'_>) -> TokenStream {
    let name = &op.names.view;
    let doc = docs::outer(&format!("A valid {} in a graph.", docs::code(&op.def.full_name())));
    let inputs = op.inputs.iter().enumerate().map(|input| accessor(Side::Input, input));
    let outputs = op.outputs.iter().enumerate().map(|output| accessor(Side::Output, output));
    let attrs = op.attrs.iter().map(|attr| {
        let (doc, accessor, name) = (attr.doc(), &attr.ident, &attr.def.name);
        let ty = op.read_type(attr.def, &quote!(), &quote!(ir::Tensor));
        quote! {
            #doc
            #[inline]
            pub fn #accessor(&self) -> #ty {
                self.0.attr(#name)
            }
        }
    });
    quote! {
        #doc
        pub struct #name<'a>(ir::Verified<'a>);

        impl<'a> #name<'a> {
            /// The op's definition.
            pub const DEF: &'static ir::Embedded = &DEF;

            /// The verifier: checks that `op` is this op, and meets its definition.
            #[inline]
            pub fn verify(op: ir::Op<'a>) -> ir::Result<Self> {
                ir::Verified::new(op, &DEF).map(Self)
            }

            #(#inputs)*
            #(#outputs)*
            #(#attrs)*
        }
    }
}

fn accessor(side: Side, (group, arg): (usize, &Named<'_, ArgDef>)) -> TokenStream {
    let (doc, name) = (arg.doc(side), &arg.ident);
    let element = fixed_element(arg.def).map(|element| quote!(<#element>));
    let (one, all) = (format_ident!("{}", side.noun()), format_ident!("{}s", side.noun()));
    let (value, group) = (quote!(ir::Value #element), Literal::usize_unsuffixed(group));
    let (ty, read) = match Count::of(arg.def) {
        Count::One => (value, quote!(#one(#group))),
        Count::Optional => (quote!(Option<#value>), quote!(#all(#group).next())),
        Count::Many | Count::TypeList => (quote!(Vec<#value>), quote!(#all(#group).collect())),
    };
    quote! {
        #doc
        #[inline]
        pub fn #name(&self) -> #ty {
            self.0.#read
        }
    }
}
