//! Definitions to Rust. The `op!` macro and the generator share this one expansion.
//!
//! The code is a typed face on `opsmith-ir`, which it knows as `ir`. Nothing here knows an op by
//! its name.

mod block;
mod builder;
mod docs;
mod dtypes;
mod kernel;
mod names;
mod signature;
mod view;

pub use block::block;
pub use kernel::KernelSignature;
pub use names::Clash;

use names::OpNames;
use opsmith_model::{OpDef, ShapeFn};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use signature::Signature;
use std::collections::BTreeMap;

/// The Rust for one dialect.
pub struct DialectCode {
    /// The name of its module.
    pub module: Ident,
    /// The contents of that module, but for the `mod` items of its children.
    pub items: TokenStream,
    /// The contents of its child `dtypes`.
    pub dtypes: TokenStream,
    /// Its other children.
    pub ops: Vec<OpCode>,
}

/// The Rust for one op.
pub struct OpCode {
    /// The position of its definition among those that were expanded.
    pub index: usize,
    /// The name of its module.
    pub module: Ident,
    /// The contents of that module.
    pub items: TokenStream,
    /// What its kernel takes, if it can have one.
    pub kernel: Option<KernelSignature>,
}

/// The lints that users' own names and unused ops would set off.
pub fn allowed_lints() -> TokenStream {
    quote! {
        #![allow(dead_code, unused_imports, clippy::wrong_self_convention)]
        #![allow(clippy::module_inception, clippy::should_implement_trait)]
        #![allow(clippy::too_many_arguments, clippy::type_complexity)]
    }
}

/// Expands checked definitions, by dialect. `ir` is the path of the `opsmith-ir` crate.
///
/// `shape_fn` turns the path of a shape function into tokens, given its op's position.
pub fn dialects(
    defs: &[&OpDef],
    ir: &syn::Path,
    shape_fn: &dyn Fn(usize, &str) -> TokenStream,
) -> Result<Vec<DialectCode>, Vec<Clash>> {
    let names: Vec<_> = defs.iter().map(|def| OpNames::of(def)).collect();
    names::check_distinct(defs, &names)?;
    let mut by_dialect: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, def) in defs.iter().enumerate() {
        by_dialect.entry(&def.dialect).or_default().push(index);
    }
    let dialect = |(dialect, mut members): (&str, Vec<usize>)| {
        members.sort_by_key(|&index| &names[index].function);
        let op = |&index: &usize| {
            let function = match &defs[index].shape_fn {
                Some(ShapeFn::Rust(path)) => Some(shape_fn(index, path)),
                _ => None,
            };
            op_code(index, &Signature::of(defs[index], &names[index]), function)
        };
        let ops: Vec<_> = members.iter().map(op).collect();
        DialectCode {
            module: names::module(dialect),
            items: dialect_items(dialect, &ops, ir),
            dtypes: dtypes::traits(members.iter().map(|&index| defs[index])),
            ops,
        }
    };
    Ok(by_dialect.into_iter().map(dialect).collect())
}

fn dialect_items(name: &str, ops: &[OpCode], ir: &syn::Path) -> TokenStream {
    let modules: Vec<_> = ops.iter().map(|op| &op.module).collect();
    let doc = docs::inner(&format!("The ops of the {} dialect.", docs::code(name)));
    let is_named_ir = ir.segments.last().is_some_and(|last| last.ident == "ir");
    let renamed = (!is_named_ir).then(|| quote!(as ir));
    quote! {
        #doc
        use #ir #renamed;
        #(pub use self::#modules::*;)*

        /// This dialect, to add to a registry.
        pub static DIALECT: ir::Dialect = ir::Dialect { name: #name, ops: &[#(&#modules::DEF),*] };
    }
}

fn op_code(index: usize, signature: &Signature<'_>, shape_fn: Option<TokenStream>) -> OpCode {
    let full_name = signature.def.full_name();
    let doc = docs::inner(&format!("The {} op.", docs::code(&full_name)));
    let json = embedded(signature.def);
    let shape_fn = shape_fn.map_or(quote!(None), |path| quote!(Some(#path)));
    let (builder, view) = (builder::expand(signature), view::expand(signature));
    let (args, kernel) = kernel::expand(signature).unzip();
    let items = quote! {
        #doc
        use super::{dtypes, ir};
        use std::marker::PhantomData;

        /// The definition.
        pub(super) static DEF: ir::Embedded = ir::Embedded::new(#full_name, #json, #shape_fn);
        #builder
        #view
        #args
    };
    OpCode { index, module: signature.names.function.clone(), items, kernel }
}

/// The definition as a raw string of ASCII JSON. Its prose is in the doc comments instead.
fn embedded(def: &OpDef) -> Literal {
    let mut def = def.clone();
    def.strip_prose();
    let mut json = String::new();
    for c in serde_json::to_string(&def).expect("a definition has only string keys").chars() {
        match c {
            // Without a `#`, nothing can end the raw string early.
            ' '..='~' if c != '#' => json.push(c),
            _ => {
                json.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")))
            }
        }
    }
    format!("r#\"{json}\"#").parse().expect("the JSON is a valid raw string")
}
