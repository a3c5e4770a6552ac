//! The generated module of passes.

use indexmap::IndexMap;
use opsmith_syntax::expand::{self, PassDef};
use opsmith_syntax::{Diagnostic, Located, Span};
use proc_macro2::TokenStream;

/// The name of the module.
pub(super) const PASSES: &str = "passes";

/// Its contents; `None` if there is no pass.
pub(super) fn module(
    passes: &[(PassDef, Span)],
    ops: &[Located],
    ir: &syn::Path,
) -> Result<Option<TokenStream>, Diagnostic> {
    let mut distinct = IndexMap::new();
    for (def, span) in passes {
        // Several files may include the one that defines it.
        let (first, place) = *distinct.entry(&def.name).or_insert((def, span));
        if first != def {
            return Err(Diagnostic::new(span.clone(), format!("`{}` is defined twice", def.name))
                .note(place.clone(), "it is first defined here"));
        }
    }
    let defs: Vec<_> = distinct.into_values().map(|(def, _)| def).collect();
    match ops.iter().find(|op| op.def.dialect.eq_ignore_ascii_case(PASSES)) {
        _ if defs.is_empty() => Ok(None),
        Some(op) => {
            Err(Diagnostic::new(op.span.clone(), "the module of passes has this dialect's name")
                .help("rename the dialect, or generate the passes into another folder".to_owned()))
        }
        None => Ok(Some(expand::passes(&defs, ir))),
    }
}
