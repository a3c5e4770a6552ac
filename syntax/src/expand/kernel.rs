//! The signature that an op's kernel implements.

use super::signature::{Count, Named, Signature, read_type};
use super::{docs, dtypes};
use opsmith_model::{ArgDef, ArgType, AttrDef, DType, Side};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

/// The dtypes that a stub starts with where the definition allows any.
const USUAL_DTYPES: [DType; 4] = [DType::F32, DType::F64, DType::I32, DType::I64];

/// What a kernel takes, for writing its stub.
pub struct KernelSignature {
    /// The name of the struct of arguments.
    pub args: Ident,
    /// Whether that struct has a lifetime.
    pub borrows: bool,
    /// Its type parameters, each with the Rust types that a kernel can take for it.
    pub generics: Vec<(Ident, Vec<TokenStream>)>,
    /// The name and type of each of its fields. The lifetime in them is `'a`.
    pub fields: Vec<(Ident, TokenStream)>,
}

struct Field {
    doc: TokenStream,
    name: Ident,
    ty: TokenStream,
    /// The method of `ir::Frame` that gives it.
    source: TokenStream,
}

/// The struct of a kernel's arguments; `None` for an op that no kernel could run.
pub(super) fn expand(op: &Signature<'_>) -> Option<(TokenStream, KernelSignature)> {
    let def = op.def;
    let takes_tensors =
        !def.inputs.iter().chain(&def.outputs).any(|it| matches!(it.ty, ArgType::Constraint(_)));
    if !(takes_tensors && def.regions.is_empty() && (def.needs_kernel() || def.body.is_some())) {
        return None;
    }
    let attrs = op.attrs.iter().filter(|attr| {
        def.derivations(attr.def).next().is_none() && op.generic(&attr.def.name).is_none()
    });
    let fields: Vec<_> = (op.inputs.iter().map(|input| arg(op, Side::Input, input)))
        .chain(attrs.map(|named| attr(op, named)))
        .chain(op.outputs.iter().map(|output| arg(op, Side::Output, output)))
        .collect();
    let generics: Vec<_> = op.generics.iter().filter(|generic| !generic.def.list).collect();
    let borrows = fields.iter().any(|field| field.ty.to_string().contains("'a"));

    let (name, doc) =
        (&op.names.args, format!("What a kernel of {} is given.", docs::code(&def.full_name())));
    let doc = docs::outer(&doc);
    let (named, elided) = if borrows { (quote!('a,), quote!('_,)) } else { Default::default() };
    let parameters: Vec<_> = generics.iter().map(|generic| &generic.ident).collect();
    let (bounded, type_attrs) =
        (generics.iter().map(|it| it.parameter()), generics.iter().map(|it| &it.def.name));
    let declared = fields.iter().map(|Field { doc, name, ty, .. }| quote!(#doc pub #name: #ty));
    let filled = fields.iter().map(|Field { name, source, .. }| quote!(#name: frame.#source?));
    let frame = match (def.inputs.len() + def.outputs.len(), fields.len()) {
        (0, 0) => quote!(_),
        (0, _) => quote!(frame),
        _ => quote!(mut frame),
    };
    let items = quote! {
        #doc
        pub struct #name<#named #(#parameters),*> { #(#declared),* }

        impl<#(#bounded),*> #name<#elided #(#parameters),*> {
            /// Makes a function the op's kernel for these dtypes, on a device `C`.
            pub fn kernel<C: 'static>(run: fn(#name<#elided #(#parameters),*>, &C) -> ir::Result<()>) -> ir::Kernel<C> {
                ir::Kernel::new(&DEF, &[#((#type_attrs, #parameters::DTYPE)),*], move |#frame, device| {
                    run(#name { #(#filled),* }, device)
                })
            }
        }
    };
    let generics =
        generics.iter().map(|generic| (generic.ident.clone(), native_types(generic.def))).collect();
    let fields = fields.into_iter().map(|field| (field.name, field.ty)).collect();
    Some((items, KernelSignature { args: name.clone(), borrows, generics, fields }))
}

fn native_types(attr: &AttrDef) -> Vec<TokenStream> {
    let allowed = if attr.dtypes.is_empty() { &USUAL_DTYPES[..] } else { &attr.dtypes };
    let native =
        DType::ALL.iter().filter(|&dtype| allowed.contains(dtype) && dtypes::is_native(*dtype));
    native.copied().map(dtypes::rust_type).collect()
}

fn arg(op: &Signature<'_>, side: Side, arg: &Named<'_, ArgDef>) -> Field {
    let count = Count::of(arg.def);
    let element = if count == Count::TypeList { quote!(ir::Dyn) } else { op.element(arg.def) };
    let (ty, one, all) = match side {
        Side::Input => (quote!(&'a ir::Tensor<#element>), quote!(input), quote!(inputs)),
        Side::Output if op.def.states_shape_of(arg.def) => {
            (quote!(ir::Output<'a, #element>), quote!(output), quote!(outputs))
        }
        Side::Output => {
            (quote!(ir::OpenOutput<'a, #element>), quote!(open_output), quote!(open_outputs))
        }
    };
    let (ty, source) =
        if count == Count::One { (ty, quote!(#one())) } else { (quote!(Vec<#ty>), quote!(#all())) };
    Field { doc: arg.doc(side), name: arg.ident.clone(), ty, source }
}

fn attr(op: &Signature<'_>, attr: &Named<'_, AttrDef>) -> Field {
    let element = attr.def.element.as_ref().and_then(|element| op.generic(element));
    let element = element.map_or(quote!(ir::Dyn), |generic| generic.ident.to_token_stream());
    let (ty, name) =
        (read_type(attr.def, &quote!('a), &quote!(ir::Tensor<#element>)), &attr.def.name);
    Field { doc: attr.doc(), name: attr.ident.clone(), ty, source: quote!(attr(#name)) }
}
