//! An op's typed builder, which is also its shape function.

use super::signature::{Count, Named, Signature, Source, plain_type, type_attr};
use super::{choices, docs, dtypes};
use crate::op;
use opsmith_model::{ArgDef, Arity, AttrDef, AttrKind, AttrValue, Side};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};

/// A parameter, and the method of `ir::Call` that takes it.
struct Parameter {
    declaration: TokenStream,
    step: TokenStream,
}

/// What a builder's values are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handle {
    /// Whatever the context takes.
    Generic,
    /// Types alone, as in the shape function.
    Shaped,
}

impl ToTokens for Handle {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(if *self == Self::Generic { quote!(H) } else { quote!(ir::Fact) });
    }
}

struct Builder<'a> {
    op: &'a Signature<'a>,
    /// The type parameters that the results need, and so the builder carries.
    carried: Vec<&'a Named<'a, AttrDef>>,
}

pub(super) fn expand(op: &Signature<'_>) -> TokenStream {
    let types_output = |generic: &&Named<'_, AttrDef>| {
        op.def.outputs.iter().any(|output| type_attr(output) == Some(&generic.def.name))
    };
    let builder = Builder { op, carried: op.generics.iter().filter(types_output).collect() };
    let (function, outputs) = (builder.function(), builder.outputs_struct());
    let (name, start) = (&op.names.builder, &op.names.function);
    let doc = docs::outer(&format!("The builder that [`{start}()`] starts."));
    let carried = builder.carried_names();
    let marker = match &carried[..] {
        [] => quote!(),
        [only] => quote!(, ir::PhantomData<#only>),
        all => quote!(, ir::PhantomData<(#(#all),*)>),
    };
    let bounded: Vec<_> = builder.carried.iter().map(|generic| generic.parameter()).collect();
    let setters = op.attrs.iter().filter(|attr| op.source(attr.def) == Source::Optional);
    let setters = setters.map(|attr| builder.setter(attr));
    let (built, build) = (builder.result_type(Handle::Generic), builder.build());
    let inferred = builder.result_type(Handle::Shaped);
    quote! {
        #function

        #doc
        #[must_use = "an op does nothing until it is built"]
        pub struct #name<#(#carried,)* H>(ir::Call<H> #marker);

        impl<#(#bounded,)* H: ir::Handle> #name<#(#carried,)* H> {
            #(#setters)*

            /// Checks the op, and adds it to a graph or runs it.
            pub fn build(self, cx: &mut impl ir::Context<H>) -> ir::Result<#built> {
                #build
            }
        }

        impl<#(#bounded),*> #name<#(#carried,)* ir::Fact> {
            /// The shape function: checks `Shaped` operands, and infers the results from them.
            pub fn infer(self) -> ir::Result<#inferred> {
                self.build(&mut ir::Inference)
            }
        }

        #outputs
    }
}

impl Builder<'_> {
    fn carried_names(&self) -> Vec<&Ident> {
        self.carried.iter().map(|generic| &generic.ident).collect()
    }

    fn function(&self) -> TokenStream {
        let op = self.op;
        let (types, values): (Vec<_>, Vec<_>) = (op.attrs.iter())
            .filter(|attr| op.source(attr.def) == Source::Required)
            .partition(|attr| op.generic(&attr.def.name).is_some());
        // The forms order type attrs differently, so the results' dtypes always come last.
        let required = values.into_iter().chain(types);
        let typed_outputs =
            op.outputs.iter().enumerate().filter(|(_, output)| op.def.needs_types(output.def));
        let regions = (op.regions.iter().zip(&op.def.regions))
            .map(|(name, region)| ids(name, region.variadic, quote!(RegionId), quote!(regions)));
        let successors = (op.successors.iter().zip(&op.def.successors))
            .map(|(name, block)| ids(name, block.variadic, quote!(BlockId), quote!(successors)));
        let (declarations, mut steps): (Vec<_>, Vec<_>) =
            (op.inputs.iter().map(|input| self.input(input)))
                .chain(required.map(|attr| self.attr(attr.def, &attr.ident, None)))
                .chain(typed_outputs.map(|(position, output)| result_types(position, output)))
                .chain(regions.chain(successors))
                .map(|parameter| (parameter.declaration, parameter.step))
                .unzip();

        let (open, defaulted): (Vec<_>, Vec<_>) =
            op.generics.iter().partition(|generic| op.source(generic.def) != Source::Optional);
        for Named { def: AttrDef { name, .. }, ident } in
            open.iter().filter(|it| self.may_lack_operands(it.def))
        {
            steps.push(quote!(dtype(#name, ir::of::<#ident>())));
        }
        let bounded = open.iter().map(|generic| generic.parameter());
        let arguments = self.carried.iter().map(|generic| match &generic.def.default {
            _ if !defaulted.iter().any(|it| it.ident == generic.ident) => {
                generic.ident.to_token_stream()
            }
            Some(AttrValue::Type(dtype)) => dtypes::rust_type(*dtype),
            _ => quote!(ir::Dyn),
        });
        let (doc, function, builder) = (self.doc(), &op.names.function, &op.names.builder);
        let marker = (!self.carried.is_empty()).then(|| quote!(, ir::PhantomData));
        quote! {
            #doc
            pub fn #function<#(#bounded,)* H: ir::Handle>(#(#declarations),*) -> #builder<#(#arguments,)* H> {
                #builder(DEF.call()#(.#steps)* #marker)
            }
        }
    }

    /// Whether a dtype follows from groups that may all be empty, so that Rust must supply it.
    fn may_lack_operands(&self, attr: &AttrDef) -> bool {
        let def = self.op.def;
        let may_be_empty = |input: &ArgDef| match &input.arity {
            Arity::One => false,
            Arity::Counted(count) => def.attr(count).is_none_or(|count| count.minimum < Some(1)),
            _ => true,
        };
        let mut typed =
            def.inputs.iter().filter(|input| type_attr(input) == Some(&attr.name)).peekable();
        typed.peek().is_some() && typed.all(may_be_empty)
    }

    fn doc(&self) -> TokenStream {
        let def = self.op.def;
        let mut parts = vec![match docs::paragraphs(&def.summary) {
            summary if summary.is_empty() => {
                format!("Starts a {} op.", docs::code(&def.full_name()))
            }
            summary => summary,
        }];
        parts.push(docs::paragraphs(&def.description));
        if let Some(deprecation) = &def.deprecation {
            parts.push(format!("Deprecated: {}", docs::line(&deprecation.explanation)));
        }
        let inputs = self.op.inputs.iter().map(|input| (&input.ident, &input.def.doc));
        let required =
            self.op.attrs.iter().filter(|attr| self.op.source(attr.def) == Source::Required);
        let described = inputs.chain(required.map(|attr| (&attr.ident, &attr.def.doc)));
        let described = described.filter(|(_, prose)| !prose.is_empty());
        parts.push(
            described.map(|(name, prose)| format!("- `{name}`: {}\n", docs::line(prose))).collect(),
        );
        parts.extend(op::signature(def).map(|it| docs::block(it.lines())));
        let parts: Vec<_> =
            parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
        docs::outer(&parts.join("\n\n"))
    }

    fn input(&self, Named { def, ident }: &Named<'_, ArgDef>) -> Parameter {
        let element = self.op.element(def);
        let operand = quote!(impl ir::Operand<#element, H>);
        let (ty, method) = match Count::of(def) {
            Count::One => (operand, quote!(operand)),
            Count::Optional => (quote!(Option<H::Of<#element>>), quote!(operands::<#element>)),
            Count::Many => (quote!(impl IntoIterator<Item = #operand>), quote!(operands)),
            Count::TypeList => (quote!(impl ir::OperandList<#element, H>), quote!(operand_list)),
        };
        Parameter { declaration: quote!(#ident: #ty), step: quote!(#method(#ident)) }
    }

    /// `chosen` replaces the attr's type parameter, in a setter that changes it.
    fn attr(&self, attr: &AttrDef, ident: &Ident, chosen: Option<&Ident>) -> Parameter {
        let name = &attr.name;
        let generic = chosen.or(self.op.generic(name).map(|generic| &generic.ident));
        let element = attr.element.as_ref().and_then(|element| self.op.generic(element));
        let element =
            element.filter(|_| self.op.source(attr) == Source::Required).map(|it| &it.ident);
        let enumeration = self.op.enumeration(attr).filter(|_| choices::is_closed(attr));
        let owned = match attr.kind {
            _ if enumeration.is_some() => quote!(#enumeration),
            AttrKind::String => quote!(&str),
            AttrKind::Shape => quote!(ir::Shape),
            AttrKind::Tensor => element.map_or(quote!(ir::Tensor), |it| quote!(ir::Tensor<#it>)),
            AttrKind::Func => quote!(ir::FuncRef),
            AttrKind::Any => quote!(ir::AttrValue),
            plain => plain_type(plain),
        };
        let (ty, step) = match (generic, attr.list, attr.kind) {
            (Some(generic), false, _) => {
                (quote!(impl ir::Choice<#generic>), quote!(dtype(#name, #ident)))
            }
            (Some(generic), true, _) => {
                (quote!(impl ir::ListChoice<#generic>), quote!(dtypes(#name, #ident)))
            }
            (None, true, _) => (quote!(&[#owned]), quote!(list(#name, #ident))),
            _ if enumeration.is_some() => (owned, quote!(attr(#name, #ident))),
            (None, _, AttrKind::String) => {
                (quote!(impl AsRef<[u8]>), quote!(attr(#name, #ident.as_ref())))
            }
            (None, _, AttrKind::Shape | AttrKind::Tensor | AttrKind::Func | AttrKind::Any) => {
                (quote!(impl Into<#owned>), quote!(attr(#name, #ident.into())))
            }
            _ => (owned, quote!(attr(#name, #ident))),
        };
        Parameter { declaration: quote!(#ident: #ty), step }
    }

    fn setter(&self, attr: &Named<'_, AttrDef>) -> TokenStream {
        let (name, mut doc, value) = (&attr.ident, attr.doc(), format_ident!("value"));
        if let Some(default) = &attr.def.default {
            doc.extend(docs::outer(&format!(
                "\nThe default is {}.",
                docs::code(&default.to_string())
            )));
        }
        let Some(generic) = self.op.generic(&attr.def.name) else {
            let Parameter { declaration, step } = self.attr(attr.def, &value, None);
            let marker = (!self.carried.is_empty()).then(|| quote!(, self.1));
            return quote! {
                #doc
                pub fn #name(self, #declaration) -> Self {
                    Self(self.0.#step #marker)
                }
            };
        };
        let chosen = Named { def: generic.def, ident: format_ident!("Chosen{}", generic.ident) };
        let Parameter { declaration, step } = self.attr(attr.def, &value, Some(&chosen.ident));
        let (builder, bounded) = (&self.op.names.builder, chosen.parameter());
        let carried = self.carried_names();
        let arguments =
            carried.iter().map(|&it| if *it == generic.ident { &chosen.ident } else { it });
        let marker = (!carried.is_empty()).then(|| quote!(, ir::PhantomData));
        quote! {
            #doc
            pub fn #name<#bounded>(self, #declaration) -> #builder<#(#arguments,)* H> {
                #builder(self.0.#step #marker)
            }
        }
    }

    /// The type of an output where its values are `handle`s.
    fn output_type(&self, output: &ArgDef, handle: Handle) -> TokenStream {
        let element = self.op.element(output);
        let one = match handle {
            Handle::Generic => quote!(H::Of<#element>),
            Handle::Shaped => quote!(ir::Shaped<#element>),
        };
        match Count::of(output) {
            Count::One => one,
            Count::Optional => quote!(Option<#one>),
            Count::Many => quote!(Vec<#one>),
            Count::TypeList => quote!(#element::Of<#handle>),
        }
    }

    fn result_type(&self, handle: Handle) -> TokenStream {
        let (outputs, carried) = (&self.op.names.outputs, self.carried_names());
        match &self.op.def.outputs[..] {
            [] if handle == Handle::Generic => quote!(H::Done),
            [] => quote!(()),
            [only] => self.output_type(only, handle),
            _ => quote!(#outputs<#(#carried,)* #handle>),
        }
    }

    fn build(&self) -> TokenStream {
        let take = |output: &Named<'_, ArgDef>| {
            let element = self.op.element(output.def);
            match Count::of(output.def) {
                Count::One => quote!(one::<#element>()),
                Count::Optional => quote!(optional::<#element>()),
                Count::Many => quote!(many::<#element>()),
                Count::TypeList => quote!(list::<#element>()),
            }
        };
        let (name, outputs) = (&self.op.names.outputs, &self.op.outputs);
        let (fields, taken) =
            (outputs.iter().map(|output| &output.ident), outputs.iter().map(take));
        match outputs.len() {
            0 => quote!(Ok(cx.apply(self.0)?.done())),
            1 => quote!(Ok(cx.apply(self.0)?#(.#taken)*)),
            _ => quote! {
                let mut results = cx.apply(self.0)?;
                Ok(#name { #(#fields: results.#taken),* })
            },
        }
    }

    fn outputs_struct(&self) -> Option<TokenStream> {
        let (name, function) = (self.op.names.outputs.as_ref()?, &self.op.names.function);
        let doc = docs::outer(&format!("The results of [`{function}()`]."));
        let bounded = self.carried.iter().map(|generic| generic.parameter());
        let fields = self.op.outputs.iter().map(|output| {
            let (doc, field, ty) = (
                output.doc(Side::Output),
                &output.ident,
                self.output_type(output.def, Handle::Generic),
            );
            quote!(#doc pub #field: #ty)
        });
        Some(quote!(#doc pub struct #name<#(#bounded,)* H: ir::Handle> { #(#fields),* }))
    }
}

fn result_types(position: usize, Named { def, ident }: &Named<'_, ArgDef>) -> Parameter {
    let position = Literal::usize_unsuffixed(position);
    let (ty, types) = match Count::of(def) {
        Count::One => (quote!(ir::Type), quote!([#ident])),
        Count::Optional => (quote!(Option<ir::Type>), quote!(#ident)),
        Count::Many | Count::TypeList => (quote!(&[ir::Type]), quote!(#ident.to_vec())),
    };
    Parameter { declaration: quote!(#ident: #ty), step: quote!(result_types(#position, #types)) }
}

/// A region or successor, or any number of them.
fn ids(name: &Ident, is_variadic: bool, id: TokenStream, method: TokenStream) -> Parameter {
    match is_variadic {
        true => Parameter { declaration: quote!(#name: &[ir::#id]), step: quote!(#method(#name)) },
        false => Parameter { declaration: quote!(#name: ir::#id), step: quote!(#method(&[#name])) },
    }
}
