//! Definitions to Rust. The `op!` macro and the generator share this one expansion.
//!
//! The code is a typed face on `opsmith-ir`, which it knows as `ir`. Nothing here knows an op by
//! its name.

mod block;
mod builder;
mod choices;
mod docs;
mod dtypes;
mod kernel;
mod names;
mod pass;
mod signature;
mod view;

pub use block::{block, block_in};
pub use kernel::KernelSignature;
pub use names::{Clash, module};
pub use pass::{OptionDef, PassDef, passes};

use names::OpNames;
use opsmith_model::OpDef;
use opsmith_model::compose::STOCK;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;
use signature::Signature;
use std::collections::{BTreeMap, BTreeSet};

/// The paths by which generated code knows opsmith.
pub struct Paths {
    /// The `opsmith-ir` crate.
    pub ir: syn::Path,
    /// The module of the built-in ops, which bodies call; `None` for the built-in ops themselves.
    pub tf: Option<syn::Path>,
}

/// The Rust that a dialect has beside that of its ops.
pub struct DialectCode {
    /// The name of its module.
    pub module: Ident,
    /// The contents of that module, but for the `mod` items of its children.
    pub items: TokenStream,
    /// The contents of its child `dtypes`.
    pub dtypes: TokenStream,
    /// Its other children: the module of each op, and the position of the op's definition.
    pub ops: Vec<(Ident, usize)>,
}

/// The Rust for one op.
pub struct OpCode {
    /// The contents of its module.
    pub items: TokenStream,
    /// What its kernel takes, if it can have one.
    pub kernel: Option<KernelSignature>,
}

/// How much is written for an op. Each level has all that those before it have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    /// The definition, which is all that reading and verifying programs takes.
    Definition,
    /// The builder, the shape function and the view.
    Builder,
    /// The signature of a kernel.
    Kernel,
}

/// The lints that users' own names and unused ops would set off.
pub fn allowed_lints() -> TokenStream {
    quote! {
        #![allow(dead_code, unused_imports, clippy::wrong_self_convention)]
        #![allow(clippy::module_inception, clippy::should_implement_trait)]
        #![allow(clippy::too_many_arguments, clippy::type_complexity)]
    }
}

/// Sorts checked definitions into dialects.
pub fn dialects(
    defs: &[&OpDef],
    paths: &Paths,
    extent: Extent,
) -> Result<Vec<DialectCode>, Vec<Clash>> {
    let names: Vec<_> = defs.iter().map(|def| OpNames::of(def, extent)).collect();
    names::check_distinct(defs, &names)?;
    let mut by_dialect: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for (index, (def, names)) in defs.iter().zip(names).enumerate() {
        by_dialect.entry(&def.dialect).or_default().push((names.function, index));
    }
    let dialect = |(dialect, mut ops): (&str, Vec<(Ident, usize)>)| {
        ops.sort_by_cached_key(|(module, _)| module.to_string());
        let typed = ops.iter().filter(|_| extent >= Extent::Builder);
        let mut items = dialect_items(dialect, &ops, &paths.ir);
        items.extend(callable(dialect, ops.iter().map(|&(_, index)| defs[index]), paths));
        DialectCode {
            module: names::module(dialect),
            items,
            dtypes: dtypes::traits(typed.map(|&(_, index)| defs[index])),
            ops,
        }
    };
    Ok(by_dialect.into_iter().map(dialect).collect())
}

fn dialect_items(name: &str, ops: &[(Ident, usize)], ir: &syn::Path) -> TokenStream {
    let modules: Vec<_> = ops.iter().map(|(module, _)| module).collect();
    let doc = docs::inner(&format!("The ops of the {} dialect.", docs::code(name)));
    let is_named_ir = ir.segments.last().is_some_and(|last| last.ident == "ir");
    let renamed = (!is_named_ir).then(|| quote!(as ir));
    quote! {
        #doc
        use #ir #renamed;
        pub use self::{#(#modules::*),*};

        /// This dialect, to add to a registry.
        pub static DIALECT: ir::Dialect = ir::Dialect { name: #name, ops: &[#(&#modules::DEF),*] };
    }
}

/// The dialects in which the expressions of a dialect's ops find the ops that they call.
fn callable<'a>(own: &str, defs: impl Iterator<Item = &'a OpDef>, paths: &Paths) -> TokenStream {
    let mut exprs = defs.flat_map(OpDef::compositions).peekable();
    if exprs.peek().is_none() {
        return TokenStream::new();
    }
    let named = exprs.flat_map(|(_, expr)| expr.calls()).filter_map(|it| it.dialect.as_deref());
    let others: BTreeSet<_> = named.filter(|&dialect| dialect != own && dialect != STOCK).collect();
    let others = others.into_iter().map(names::module).map(|module| quote!(super::#module));
    let modules: Vec<_> = others.chain(paths.tf.iter().map(|tf| quote!(#tf))).collect();
    let len = Literal::usize_unsuffixed(1 + modules.len());
    quote!(static CALLABLE: [&ir::Dialect; #len] = [&DIALECT #(, &#modules::DIALECT)*];)
}

/// Expands one checked definition. `shape_fn` is the path of the Rust function that it names.
pub fn op(def: &OpDef, shape_fn: Option<TokenStream>, extent: Extent) -> OpCode {
    let (full_name, json) = (def.full_name(), embedded(def));
    let doc = docs::inner(&format!("The {} op.", docs::code(&full_name)));
    let shape_fn = shape_fn.map_or(quote!(None), |path| quote!(Some(#path)));
    let calling = def.compositions().next().map(|_| quote!(.calling(&super::CALLABLE)));
    let mut items = quote! {
        #doc
        use super::{dtypes, ir};

        /// The definition.
        pub(super) static DEF: ir::Embedded = ir::Embedded::new(#full_name, JSON, #shape_fn) #calling;
        const JSON: &str = #json;
    };
    if extent == Extent::Definition {
        return OpCode { items, kernel: None };
    }
    let names = OpNames::of(def, extent);
    let signature = Signature::of(def, &names);
    items.extend([
        builder::expand(&signature),
        choices::expand(&signature),
        view::expand(&signature),
    ]);
    let (args, kernel) = names.args.as_ref().map(|name| kernel::expand(&signature, name)).unzip();
    items.extend(args);
    OpCode { items, kernel }
}

/// The definition as a raw string of ASCII JSON. Of its prose, it keeps only the summary.
fn embedded(def: &OpDef) -> Literal {
    let (summary, mut def) = (def.summary.clone(), def.clone());
    def.strip_prose();
    def.summary = summary;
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
