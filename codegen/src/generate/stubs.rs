//! Kernel stubs, and the modules that gather them.

use super::layout::formatted;
use super::render::Rendered;
use super::sync::MARK;
use super::{Config, File, Kernels, rust_path};
use askama::Template;
use opsmith_model::OpDef;
use opsmith_model::words::{commas, did_you_mean};
use opsmith_syntax::Diagnostic;
use opsmith_syntax::expand::{DialectCode, KernelSignature};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;

/// A stub registers at most this many combinations of dtypes; further type parameters are `Dyn`.
const MAX_COMBINATIONS: usize = 24;

#[derive(Template)]
#[template(path = "stub.rs.txt", escape = "none")]
struct Stub {
    op: String,
    args: String,
    /// The function's own type parameters: `<T: ir::Native>`.
    generics: String,
    /// The arguments of the struct: `<'_, T>`.
    arguments: String,
    /// Each instance of the function: `::<f32>`.
    instances: Vec<String>,
    fields: Vec<(String, String)>,
}

#[derive(Template)]
#[template(path = "shape_fn.rs.txt", escape = "none")]
struct ShapeStub {
    op: String,
    /// The lines of the C++ function.
    cpp: Vec<String>,
}

#[derive(Template)]
#[template(path = "kernels.rs.txt", escape = "none")]
struct Module<'a> {
    doc: &'a str,
    imports: &'a [String],
    visibility: &'a str,
    children: &'a [String],
}

pub(super) fn files(
    config: &Config,
    kernels: &Kernels,
    dialects: &[DialectCode],
    rendered: &[Rendered<'_>],
) -> Result<Vec<File>, Diagnostic> {
    let Kernels { bindings, runtime, skip, .. } = kernels;
    rust_path(bindings).and(rust_path(runtime))?;
    let names = || rendered.iter().map(|op| &op.def.name);
    if let Some(unknown) = skip.iter().find(|&skipped| names().all(|name| name != skipped)) {
        let help = did_you_mean(unknown, names());
        return Err(Diagnostic::general(format!("there is no op `{unknown}` to skip")).help(help));
    }
    let root = config.kernel_folder(kernels);
    let (mut files, mut modules) = (Vec::new(), Vec::new());
    for DialectCode { module, ops, .. } in dialects {
        let folder = root.join(module.to_string());
        let mut children = Vec::new();
        for (child, at) in ops {
            let (Rendered { def, stub, .. }, path) =
                (&rendered[*at], folder.join(format!("{child}.rs")));
            // A kernel that was written stays in use, even if its op has since gained a body.
            let is_wanted = (def.needs_kernel() || path.exists()) && !skip.contains(&def.name);
            if let Some(text) = stub.clone().filter(|_| is_wanted) {
                files.push(File { path, text, is_stub: true });
                children.push(child.to_string());
            }
        }
        if !children.is_empty() {
            let imports = [
                format!("super::bindings::{module} as ops"),
                format!("{runtime}::{{Cpu, Runtime, ir}}"),
            ];
            let doc = format!("The kernels of `{module}`, one file for each op.");
            let gathered = Module {
                doc: &doc,
                imports: &imports,
                visibility: "pub(super)",
                children: &children,
            };
            files.push(File { path: folder.join("mod.rs"), text: text(gathered), is_stub: false });
            modules.push(module.to_string());
        }
    }
    if !modules.is_empty() {
        let imports = [format!("{bindings} as bindings"), format!("{runtime}::{{Runtime, ir}}")];
        let gathered = Module {
            doc: "Kernels, by dialect.",
            imports: &imports,
            visibility: "pub",
            children: &modules,
        };
        files.push(File { path: root.join("mod.rs"), text: text(gathered), is_stub: false });
    }
    Ok(files)
}

pub(super) fn stub(def: &OpDef, signature: &KernelSignature) -> String {
    text(Stub::new(def, signature))
}

pub(super) fn shape_stub(def: &OpDef, cpp: &str) -> String {
    let line =
        |line: &str| line.replace(|c: char| c.is_control() || !c.is_ascii(), " ").trim_end().into();
    text(ShapeStub {
        op: def.full_name().escape_default().to_string(),
        cpp: cpp.lines().map(line).collect(),
    })
}

fn text(template: impl Template) -> String {
    template.to_string() + "\n"
}

impl Stub {
    fn new(def: &OpDef, signature: &KernelSignature) -> Self {
        let mut combinations = vec![Vec::new()];
        let (mut open, mut erased) = (Vec::new(), Vec::new());
        for (name, types) in &signature.generics {
            if (1..=MAX_COMBINATIONS / combinations.len()).contains(&types.len()) {
                let extended = |first: &Vec<String>| {
                    types
                        .iter()
                        .map(|ty| [&first[..], &[type_text(ty)]].concat())
                        .collect::<Vec<_>>()
                };
                combinations = combinations.iter().flat_map(extended).collect();
                open.push(format!("{name}: ir::Native"));
            } else {
                erased.push(name.to_string());
            }
        }
        let concrete = |text: String| {
            let erase = |text: String, name: &String| {
                text.replace(&format!("<{name}>"), "<ir::Dyn>")
                    .replace(&format!(" {name}>"), " ir::Dyn>")
            };
            erased.iter().fold(text.replace("&'a ", "&").replace("'a", "'_"), erase)
        };
        let parameters = signature.generics.iter().map(|(name, _)| name.to_string());
        let parameters =
            parameters.map(|name| if erased.contains(&name) { "ir::Dyn".into() } else { name });
        let lifetime = signature.borrows.then(|| "'_".to_owned());
        let field = |(name, ty): &(_, _)| {
            (format!("{name}"), concrete(type_text(&in_stub(ty, &signature.enums))))
        };
        Self {
            op: def.full_name().escape_default().to_string(),
            args: signature.args.to_string(),
            generics: bracketed("<", open),
            arguments: bracketed("<", lifetime.into_iter().chain(parameters).collect()),
            instances: combinations.into_iter().map(|types| bracketed("::<", types)).collect(),
            fields: signature.fields.iter().map(field).collect(),
        }
    }
}

fn bracketed(open: &str, items: Vec<String>) -> String {
    if items.is_empty() { String::new() } else { format!("{open}{}>", commas(items)) }
}

/// A type as a stub sees it, which knows the op's own enums only through `ops`.
fn in_stub(ty: &TokenStream, enums: &[Ident]) -> TokenStream {
    let qualified = |token| match token {
        TokenTree::Ident(name) if enums.contains(&name) => quote!(ops::#name),
        other => other.into(),
    };
    ty.clone().into_iter().map(qualified).collect()
}

fn type_text(ty: &TokenStream) -> String {
    let alias = formatted(quote!(type A = #ty;));
    alias.trim_start_matches("type A = ").trim_end_matches([';', '\n']).into()
}
