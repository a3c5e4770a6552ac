//! Passes to Rust: a struct of options for each, and a function that registers them all.

use super::{docs, names::Scope};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

/// The definition of a pass.
#[derive(Clone, Debug, PartialEq)]
pub struct PassDef {
    /// The name of its record, which its struct takes.
    pub record: String,
    /// Its name in a pipeline.
    pub name: String,
    /// The class of the ops that it runs on; empty for any.
    pub anchor: String,
    /// One line of prose.
    pub summary: String,
    /// More prose.
    pub description: String,
    /// The dialects whose ops it may add.
    pub dialects: Vec<String>,
    /// Its options.
    pub options: Vec<OptionDef>,
}

/// The definition of an option of a pass.
#[derive(Clone, Debug, PartialEq)]
pub struct OptionDef {
    /// The name that its field takes.
    pub field: String,
    /// Its name in a pipeline.
    pub name: String,
    /// The Rust type of its value, or of each item: `bool`, `String`, or that of a number.
    pub ty: &'static str,
    /// Whether the value is a list.
    pub is_list: bool,
    /// The default, as a pipeline would write it; `None` if only C++ can tell it.
    pub default: Option<String>,
    /// The words that it may be; any if empty.
    pub choices: Vec<String>,
    /// Prose about it.
    pub description: String,
}

/// The contents of the module of these passes. `ir` is the path of the `opsmith-ir` crate.
pub fn passes(defs: &[&PassDef], ir: &syn::Path) -> TokenStream {
    let mut types = Scope::without(["Default", "R", "String"]);
    let names: Vec<_> = defs.iter().map(|def| types.ty(&def.record)).collect();
    let items = defs.iter().zip(&names).map(|(def, name)| pass(def, name));
    quote! {
        //! Passes: the options and the description of each.
        use #ir as ir;

        #(#items)*

        /// Adds every pass to a registry. Each must implement `Pass` or `FunctionPass`.
        pub fn register<R>(registry: &mut R) -> ir::Result<()> where #(R: ir::Registers<#names>),* {
            #(ir::Registers::<#names>::register(registry)?;)*
            Ok(())
        }
    }
}

fn pass(def: &PassDef, ty: &Ident) -> TokenStream {
    let PassDef { name, anchor, summary, description, dialects, options, .. } = def;
    let heading = format!("{}: {}", docs::code(name), docs::line(summary));
    let doc = docs::outer(&format!("{heading}\n\n{}", docs::paragraphs(description)));
    let infos = options.iter().map(option_info);
    let info = quote! {
        const INFO: &'static ir::PassInfo = &ir::PassInfo {
            name: #name, anchor: #anchor, summary: #summary, description: #description,
            dialects: &[#(#dialects),*], options: &[#(#infos),*],
        };
    };
    if options.is_empty() {
        return quote! {
            #doc #[derive(Clone, Debug, Default, PartialEq)] pub struct #ty;
            impl ir::DeclaredPass for #ty { #info }
        };
    }
    let mut scope = Scope::without([""; 0]);
    let fields: Vec<_> = options.iter().map(|it| scope.value(&it.field, "option")).collect();
    let docs = options.iter().map(|it| {
        docs::outer(&format!("{}: {}", docs::code(&it.name), docs::line(&it.description)))
    });
    let (types, defaults): (Vec<_>, Vec<_>) = options.iter().map(type_and_default).unzip();
    let names = options.iter().map(|it| &it.name);
    quote! {
        #doc #[derive(Clone, Debug, PartialEq)]
        pub struct #ty { #(#docs pub #fields: #types),* }

        #[allow(clippy::derivable_impls)]
        impl Default for #ty {
            fn default() -> Self { Self { #(#fields: #defaults),* } }
        }

        impl ir::DeclaredPass for #ty {
            #info

            fn option(&mut self, name: &str) -> Option<&mut dyn ir::PassOption> {
                match name { #(#names => Some(&mut self.#fields),)* _ => None }
            }
        }
    }
}

fn option_info(option: &OptionDef) -> TokenStream {
    let OptionDef { name, choices, description, .. } = option;
    let kind =
        format!("{}{}", if option.is_list { "list of " } else { "" }, option.ty.to_lowercase());
    let default = option.default.as_deref().unwrap_or_default();
    quote!(ir::OptionInfo {
        name: #name, kind: #kind, default: #default, choices: &[#(#choices),*],
        description: #description,
    })
}

fn type_and_default(option: &OptionDef) -> (TokenStream, TokenStream) {
    let code = |text: &str| text.parse::<TokenStream>().expect("the reader wrote this as Rust");
    let ty = code(option.ty);
    match &option.default {
        _ if option.is_list => (quote!(Vec<#ty>), quote!(Vec::new())),
        None => (quote!(Option<#ty>), quote!(None)),
        Some(text) if option.ty == "String" => (ty, quote!(#text.into())),
        Some(text) => (ty, code(text)),
    }
}
