//! The generated module as formatted files.

use super::layout::formatted;
use super::passes::PASSES;
use super::sync::MARK;
use super::{File, rust_path, stubs};
use opsmith_model::{OpDef, ShapeFn};
use opsmith_syntax::expand::{self, DialectCode, Extent, OpCode, allowed_lints};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use std::path::{Path, PathBuf};

/// The text for one op. Unlike its tokens, it can come from another thread.
pub(super) struct Rendered<'a> {
    pub def: &'a OpDef,
    module: String,
    pub stub: Option<String>,
    /// The stub of a Rust function that stands in for a C++ shape function.
    shape_stub: Option<String>,
}

pub(super) fn op(def: &OpDef, extent: Extent) -> Rendered<'_> {
    let lacks_shapes = def.outputs.iter().any(|output| !def.states_shape_of(output));
    let (shape_fn, shape_stub) = match &def.shape_fn {
        Some(ShapeFn::Rust(path)) => (rust_path(path).ok().map(ToTokens::into_token_stream), None),
        Some(ShapeFn::Cpp(code)) if lacks_shapes && extent == Extent::Kernel => {
            (Some(quote!(shape_fn::infer)), Some(stubs::shape_stub(def, code)))
        }
        _ => (None, None),
    };
    let OpCode { mut items, kernel } = expand::op(def, shape_fn, extent);
    items.extend(shape_stub.is_some().then(|| {
        quote!(
            mod shape_fn;
        )
    }));
    let stub = kernel.map(|signature| stubs::stub(def, &signature));
    Rendered { def, module: formatted(items), stub, shape_stub }
}

/// The files of the module in `folder`, each module's own file after those of its children.
pub(super) fn files(
    folder: &Path,
    dialects: Vec<DialectCode>,
    rendered: &[Rendered<'_>],
    passes: Option<TokenStream>,
    declares_kernels: bool,
) -> Vec<File> {
    let mut files = Vec::new();
    let mut modules: Vec<_> = dialects.iter().map(|dialect| dialect.module.clone()).collect();
    if let Some(passes) = passes {
        files.push(file(folder.join(format!("{PASSES}.rs")), passes));
        modules.push(format_ident!("{PASSES}"));
    }
    for DialectCode { module, items, dtypes, ops } in dialects {
        let folder = folder.join(module.to_string());
        let children = ops.iter().map(|(child, _)| child);
        for (child, at) in &ops {
            let Rendered { module, shape_stub, .. } = &rendered[*at];
            let path = folder.join(format!("{child}/shape_fn.rs"));
            files.extend(shape_stub.clone().map(|text| File { path, text, is_stub: true }));
            files.push(marked(folder.join(format!("{child}.rs")), module));
        }
        files.push(file(folder.join("dtypes.rs"), dtypes));
        files.push(file(folder.join("mod.rs"), quote!(#items pub mod dtypes; #(mod #children;)*)));
    }
    // rustfmt leaves the dialects alone, as its style differs by edition and by project.
    let lints = allowed_lints();
    let kernels = declares_kernels.then(|| {
        quote!(
            pub mod kernels;
        )
    });
    let root = quote! {
        //! Typed builders, shape functions, verifiers and kernel signatures, by dialect.
        #lints
        #(#[rustfmt::skip] pub mod #modules;)*
        #kernels
    };
    files.push(file(folder.join("mod.rs"), root));
    files
}

fn file(path: PathBuf, contents: TokenStream) -> File {
    marked(path, &formatted(contents))
}

fn marked(path: PathBuf, text: &str) -> File {
    File { path, text: format!("{MARK}\n\n{text}"), is_stub: false }
}
