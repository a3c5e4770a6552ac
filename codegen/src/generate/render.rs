//! The generated module as formatted files.

use super::File;
use super::sync::MARK;
use opsmith_syntax::expand::{DialectCode, allowed_lints};
use proc_macro2::TokenStream;
use quote::quote;
use std::path::{Path, PathBuf};

const ITEM_STARTS: [&str; 5] = ["///", "#[", "impl", "pub mod", "ir::dtype_set!"];

/// The files of the module in `folder`, each module's own file after those of its children.
pub(super) fn files(
    folder: &Path,
    dialects: Vec<DialectCode>,
    declares_kernels: bool,
) -> Vec<File> {
    let mut files = Vec::new();
    let modules: Vec<_> = dialects.iter().map(|dialect| dialect.module.clone()).collect();
    for DialectCode { module, items, dtypes, ops } in dialects {
        let folder = folder.join(module.to_string());
        let children: Vec<_> = ops.iter().map(|op| op.module.clone()).collect();
        files.extend(
            ops.into_iter().map(|op| file(folder.join(format!("{}.rs", op.module)), op.items)),
        );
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
    File { path, text: format!("{MARK}\n\n{}", formatted(contents)), is_stub: false }
}

/// Formats items, with a blank line between them.
pub(super) fn formatted(items: TokenStream) -> String {
    let compact = prettyplease::unparse(&syn::parse2(items).expect("the expansion is valid Rust"));
    let mut text = String::new();
    let mut previous = "";
    for line in compact.lines() {
        let starts_item = ITEM_STARTS.iter().any(|start| line.trim_start().starts_with(start));
        let ends_item = previous.ends_with([';', '}']) && !previous.trim_start().starts_with("//");
        let ends_header =
            ["//!", "#!["].iter().any(|it| previous.starts_with(it) && !line.starts_with(it));
        if (ends_item && starts_item) || ends_header {
            text.push('\n');
        }
        text.extend([line, "\n"]);
        previous = line;
    }
    text
}
