//! A definition's parts, sorted once by what they are in Rust.

use super::names::{OpNames, Scope};
use super::{docs, dtypes};
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, AttrValue, OpDef, Property, Side};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

/// Methods that generated types have of their own, or that lints expect something of.
const METHODS: [&str; 7] = ["build", "infer", "verify", "new", "len", "clone", "into_iter"];

pub(super) struct Signature<'a> {
    pub def: &'a OpDef,
    pub names: &'a OpNames,
    pub inputs: Vec<Named<'a, ArgDef>>,
    pub outputs: Vec<Named<'a, ArgDef>>,
    pub attrs: Vec<Named<'a, AttrDef>>,
    pub regions: Vec<Ident>,
    pub successors: Vec<Ident>,
    /// The type attrs and type lists of the arguments, in the order of their first use.
    pub generics: Vec<Named<'a, AttrDef>>,
}

/// A part of a definition, with its Rust name.
pub(super) struct Named<'a, T> {
    pub def: &'a T,
    pub ident: Ident,
}

/// Where a builder gets an attr's value from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The operands, or a tensor attr.
    Derived,
    /// A positional parameter.
    Required,
    /// A setter.
    Optional,
}

/// How many values an argument is in Rust.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Count {
    One,
    Optional,
    Many,
    TypeList,
}

impl Count {
    pub fn of(arg: &ArgDef) -> Self {
        match (&arg.ty, &arg.arity) {
            (ArgType::List(_), _) => Self::TypeList,
            (_, Arity::One) => Self::One,
            (_, Arity::Optional) => Self::Optional,
            _ => Self::Many,
        }
    }
}

impl<'a> Signature<'a> {
    pub fn of(def: &'a OpDef, names: &'a OpNames) -> Self {
        let mut values = Scope::without(METHODS);
        let mut args = |side: Side| -> Vec<_> {
            let named =
                |arg: &'a ArgDef| Named { def: arg, ident: values.value(&arg.name, side.noun()) };
            def.args(side).iter().map(named).collect()
        };
        let (inputs, outputs) = (args(Side::Input), args(Side::Output));
        let attrs = def
            .attrs
            .iter()
            .map(|def| Named { def, ident: values.value(&def.name, "attr") })
            .collect();
        let regions =
            def.regions.iter().map(|region| values.value(&region.name, "region")).collect();
        let successors = def.successors.iter().map(|it| values.value(&it.name, "block")).collect();

        let of_args = def.inputs.iter().chain(&def.outputs).filter_map(type_attr);
        let of_tensors = def.attrs.iter().filter_map(|attr| attr.element.as_deref());
        let mut types = Scope::without(names.all());
        let mut generics: Vec<Named<'a, AttrDef>> = Vec::new();
        for attr in of_args.chain(of_tensors).filter_map(|name| def.attr(name)) {
            if generics.iter().all(|generic| generic.def.name != attr.name) {
                generics.push(Named { def: attr, ident: types.ty(&attr.name) });
            }
        }
        Self { def, names, inputs, outputs, attrs, regions, successors, generics }
    }

    pub fn generic(&self, attr: &str) -> Option<&Named<'a, AttrDef>> {
        self.generics.iter().find(|generic| generic.def.name == attr)
    }

    /// The Rust type that stands for an argument's dtype, or for its list of dtypes.
    pub fn element(&self, arg: &ArgDef) -> TokenStream {
        match (type_attr(arg).and_then(|name| self.generic(name)), &arg.ty) {
            (Some(generic), _) => generic.ident.to_token_stream(),
            _ => fixed_element(arg).unwrap_or_else(|| quote!(ir::Dyn)),
        }
    }

    pub fn source(&self, attr: &AttrDef) -> Source {
        let sets_dtype =
            |tensor: &AttrDef| tensor.element.as_ref() == Some(&attr.name) && is_required(tensor);
        let is_derived = self.def.derivations(attr).any(|from| match from.side {
            Side::Input => true,
            // The caller gives such an output's types, and they hold the attr.
            Side::Output => {
                !matches!(from.property, Property::Shape | Property::Shapes)
                    && self.generic(&attr.name).is_none()
                    && self.def.needs_types(&self.def.outputs[from.group])
            }
        });
        if is_derived || self.def.attrs.iter().any(sets_dtype) {
            Source::Derived
        } else if is_required(attr) {
            Source::Required
        } else {
            Source::Optional
        }
    }

    /// The enum of an attr's values.
    pub fn enumeration(&self, attr: &AttrDef) -> Option<&'a Ident> {
        self.names.enums[self.def.attr_index(&attr.name)?].as_ref()
    }

    /// The type of an attr's value where it is read, in a view or a kernel.
    pub fn read_type(
        &self,
        attr: &AttrDef,
        lifetime: &TokenStream,
        tensor: &TokenStream,
    ) -> TokenStream {
        let item = match attr.kind {
            AttrKind::String => {
                self.enumeration(attr).map_or(quote!(&#lifetime ir::BStr), |it| quote!(#it))
            }
            AttrKind::Shape => quote!(&#lifetime ir::Shape),
            AttrKind::Tensor => quote!(&#lifetime #tensor),
            AttrKind::Func => quote!(&#lifetime ir::FuncRef),
            AttrKind::Any => quote!(&#lifetime ir::AttrValue),
            plain => plain_type(plain),
        };
        let value = if attr.list { quote!(Vec<#item>) } else { item };
        let may_be_absent = match &attr.default {
            Some(default) => matches!(default, AttrValue::Foreign(_)),
            None => attr.optional || attr.derived.is_some(),
        };
        if may_be_absent { quote!(Option<#value>) } else { value }
    }
}

impl Named<'_, AttrDef> {
    /// This type attr or type list as a bounded type parameter.
    pub fn parameter(&self) -> TokenStream {
        let (name, bound) = (&self.ident, dtypes::bound(self.def));
        if self.def.list { quote!(#name: ir::TypeList) } else { quote!(#name: #bound) }
    }

    pub fn doc(&self) -> TokenStream {
        described("Attr", &self.def.name, &self.def.doc)
    }
}

impl Named<'_, ArgDef> {
    pub fn doc(&self, side: Side) -> TokenStream {
        described(
            if side == Side::Input { "Input" } else { "Output" },
            &self.def.name,
            &self.def.doc,
        )
    }
}

/// The prose about a part, or else a line that names it.
fn described(noun: &str, name: &str, prose: &str) -> TokenStream {
    docs::outer(&match (docs::paragraphs(prose), name) {
        (prose, _) if !prose.is_empty() => prose,
        (_, "") => format!("{noun} with no name."),
        _ => format!("{noun} {}.", docs::code(name)),
    })
}

fn is_required(attr: &AttrDef) -> bool {
    attr.default.is_none() && !attr.optional && attr.derived.is_none()
}

pub(super) fn type_attr(arg: &ArgDef) -> Option<&str> {
    match &arg.ty {
        ArgType::Attr(name) | ArgType::List(name) => Some(name),
        ArgType::Fixed(_) | ArgType::Constraint(_) => None,
    }
}

/// The Rust type of an argument's dtype if the definition fixes it.
pub(super) fn fixed_element(arg: &ArgDef) -> Option<TokenStream> {
    if let ArgType::Fixed(dtype) = arg.ty { Some(dtypes::rust_type(dtype)) } else { None }
}

/// The type of a kind of attr that is the same whether it is given or read.
pub(super) fn plain_type(kind: AttrKind) -> TokenStream {
    match kind {
        AttrKind::Int => quote!(i64),
        AttrKind::Float => quote!(f32),
        AttrKind::Double => quote!(f64),
        AttrKind::Bool => quote!(bool),
        _ => quote!(ir::DType),
    }
}
