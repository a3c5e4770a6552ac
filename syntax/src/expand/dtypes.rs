//! Dtypes as Rust types, and sets of dtypes as traits.

use super::names::camel;
use opsmith_model::words::either;
use opsmith_model::{AttrDef, AttrKind, DType, OpDef};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeMap;

/// The name of a dtype's Rust type in `ir::element`, or of the primitive.
fn type_name(dtype: DType) -> Ident {
    let name = match dtype {
        DType::String => "BString".into(),
        DType::Complex64 | DType::Complex128 | DType::Resource | DType::Variant => {
            camel(dtype.name(), "")
        }
        _ if is_native(dtype) => dtype.name().into(),
        _ => dtype.name().to_ascii_uppercase(),
    };
    format_ident!("{name}")
}

/// Whether a tensor of this dtype can be seen as a Rust slice.
pub(super) fn is_native(dtype: DType) -> bool {
    dtype.is_float() || dtype.is_int() || matches!(dtype, DType::Bool | DType::String)
}

pub(super) fn rust_type(dtype: DType) -> TokenStream {
    let name = type_name(dtype);
    match dtype {
        DType::String | DType::F16 | DType::BF16 => quote!(ir::#name),
        _ if is_native(dtype) => quote!(#name),
        _ => quote!(ir::element::#name),
    }
}

/// A set, named by the known sets and the single dtypes that make it up: `FloatOrI32`.
struct Set {
    name: String,
    /// Floats, then integers, then the others.
    members: Vec<DType>,
}

impl Set {
    /// The set of an attr; `None` if `ir` already has a trait for it.
    fn of(attr: &AttrDef) -> Option<Self> {
        let mut members = attr.dtypes.clone();
        let usual = [DType::FLOAT, DType::INT].concat();
        members.sort_by_key(|dtype| {
            (usual.iter().position(|it| it == dtype).unwrap_or(usual.len()), *dtype)
        });
        members.dedup();
        let mut left = members.clone();
        let mut parts = Vec::new();
        for (name, set) in DType::SETS {
            if set.iter().all(|dtype| left.contains(dtype)) {
                left.retain(|dtype| !set.contains(dtype));
                parts.push(name.to_string());
            }
        }
        parts.extend(left.iter().map(|dtype| camel(dtype.name(), "")));
        (!parts.is_empty() && parts != ["Float"]).then(|| Self { name: parts.join("Or"), members })
    }

    fn declaration(&self) -> TokenStream {
        let name = format_ident!("{}", self.name);
        let has_floats = DType::FLOAT.iter().all(|dtype| self.members.contains(dtype));
        let singles = self.members.iter().filter(|dtype| !(has_floats && dtype.is_float()));
        let parts = has_floats.then(|| format_ident!("Float")).into_iter();
        let parts = parts.chain(singles.copied().map(type_name));
        let listed = either(&self.members);
        let (doc, label) = (format!("One of {listed}."), format!("expected {listed}"));
        quote!(ir::dtype_set!(#name = #(#parts)|*; #doc, #label);)
    }
}

/// The bound on the type parameter of a `type` attr.
pub(super) fn bound(attr: &AttrDef) -> TokenStream {
    match Set::of(attr).map(|set| format_ident!("{}", set.name)) {
        Some(name) => quote!(dtypes::#name),
        None if attr.dtypes.is_empty() => quote!(ir::Element),
        None => quote!(ir::Float),
    }
}

/// The contents of a dialect's `dtypes` module.
pub(super) fn traits<'a>(defs: impl Iterator<Item = &'a OpDef>) -> TokenStream {
    let attrs =
        defs.flat_map(|def| &def.attrs).filter(|attr| attr.kind == AttrKind::Type && !attr.list);
    let sets: BTreeMap<_, _> =
        attrs.filter_map(Set::of).map(|set| (set.name.clone(), set)).collect();
    let declarations = sets.values().map(Set::declaration);
    quote! {
        //! The sets of dtypes that this dialect's ops take. `Dyn` is in each.
        use super::ir;
        #(#declarations)*
    }
}
