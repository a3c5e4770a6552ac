//! The signature that an op's kernel implements.

use super::signature::{Count, Named, Signature};
use super::{docs, dtypes};
use opsmith_model::{ArgDef, ArgType, AttrDef, DType, OpDef, Side};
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
    /// The op's enums, which those types may name.
    pub enums: Vec<Ident>,
}

struct Field {
    doc: TokenStream,
    name: Ident,
    ty: TokenStream,
    /// The method of `ir::Frame` that gives it.
    source: TokenStream,
}

/// Whether a kernel could run the op.
pub(super) fn is_possible(def: &OpDef) -> bool {
    let is_tensor = |arg: &ArgDef| !matches!(arg.ty, ArgType::Constraint(_));
    def.inputs.iter().chain(&def.outputs).all(is_tensor)
        && def.regions.is_empty()
        && (def.needs_kernel() || def.any_body().is_some())
}

/// The struct of a kernel's arguments, called `name`.
pub(super) fn expand(op: &Signature<'_>, name: &Ident) -> (TokenStream, KernelSignature) {
    let def = op.def;
    let attrs = op.attrs.iter().filter(|attr| {
        def.derivations(attr.def).next().is_none() && op.generic(&attr.def.name).is_none()
    });
    let fields: Vec<_> = (op.inputs.iter().map(|input| arg(op, Side::Input, input)))
        .chain(attrs.map(|named| attr(op, named)))
        .chain(op.outputs.iter().map(|output| arg(op, Side::Output, output)))
        .collect();
    let generics: Vec<_> = op.generics.iter().filter(|generic| !generic.def.list).collect();
    let borrows = fields.iter().any(|field| field.ty.to_string().contains("'a"));

    let doc = docs::outer(&format!("What a kernel of {} is given.", docs::code(&def.full_name())));
    let (named, elided) = if borrows { (quote!('a,), quote!('_,)) } else { Default::default() };
    let lifetime = if borrows { quote!('a) } else { quote!('_) };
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

        impl<#named #(#bounded),*> #name<#named #(#parameters),*> {
            /// Makes a function the op's kernel for these dtypes, on a device `C`.
            pub fn kernel<C: 'static>(run: fn(#name<#elided #(#parameters),*>, &C) -> ir::Result<()>) -> ir::Kernel<C> {
                let dtypes = [#((#type_attrs, #parameters::DTYPE)),*];
                ir::Kernel::new(&DEF, &dtypes, move |frame, device| run(#name::unpack(frame)?, device))
            }

            fn unpack(#frame: ir::Frame<#lifetime>) -> ir::Result<Self> {
                Ok(Self { #(#filled),* })
            }
        }
    };
    let generics =
        generics.iter().map(|generic| (generic.ident.clone(), native_types(generic.def))).collect();
    let fields = fields.into_iter().map(|field| (field.name, field.ty)).collect();
    let enums = op.names.enums.iter().flatten().cloned().collect();
    (items, KernelSignature { args: name.clone(), borrows, generics, fields, enums })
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
        (op.read_type(attr.def, &quote!('a), &quote!(ir::Tensor<#element>)), &attr.def.name);
    Field { doc: attr.doc(), name: attr.ident.clone(), ty, source: quote!(attr(#name)) }
}
