//! Writes the constraints of arguments and attrs.

use crate::ods::predicate::Flattener;
use crate::ods::traits::EFFECTS;
use crate::ods::{attr, cpp, dtype};
use crate::tablegen::Records;
use opsmith_model::ods::{
    AttrConstraint, Effect, EffectKind, OdsTrait, Predicate, RegionDef, TypeConstraint,
};
use opsmith_model::words::commas;
use opsmith_model::{ArgDef, ArgType, Arity, AttrDef, AttrKind, DType, OpDef};

/// The defs that a written file may name.
pub struct Vocabulary<'r> {
    known: &'r Records,
    /// The attrs that say more than a kind, such as `I32Attr`.
    attrs: Vec<(&'r str, Box<AttrConstraint>)>,
}

impl<'r> Vocabulary<'r> {
    pub fn new(known: &'r Records) -> Self {
        let mut flattener = Flattener::default();
        let named = known.defs().filter(|def| def.is_a("Attr") && !def.is_anonymous());
        let attrs =
            named.filter_map(|def| Some((def.name(), attr::read(def, &mut flattener).ok()?.ods?)));
        Self { known, attrs: attrs.collect() }
    }

    fn has(&self, name: &str, class: &str) -> bool {
        self.known.def(name).is_some_and(|def| def.is_a(class))
    }

    pub fn arg(&self, arg: &ArgDef, op: &OpDef) -> String {
        let element = match &arg.ty {
            ArgType::Fixed(dtype) => tensor_of(&[*dtype]),
            ArgType::Attr(name) | ArgType::List(name) => {
                tensor_of(op.attr(name).map_or(&[], |attr| &attr.dtypes))
            }
            ArgType::Constraint(constraint) => self.type_constraint(constraint),
        };
        match &arg.arity {
            _ if arg.is_single() => element,
            Arity::Optional => format!("Optional<{element}>"),
            Arity::Nested(sizes) => format!("VariadicOfVariadic<{element}, {}>", quoted(sizes)),
            _ => format!("Variadic<{element}>"),
        }
    }

    fn type_constraint(&self, constraint: &TypeConstraint) -> String {
        let exact = constraint.exact.as_ref().map(ToString::to_string).unwrap_or_default();
        let name = if exact == "index" { "Index".into() } else { exact.to_uppercase() };
        match &constraint.tensor_of {
            Some(dtypes) if dtypes.is_empty() => "AnyTensor".into(),
            Some(dtypes) => tensor_of(dtypes),
            None if self.has(&name, "Type") => name,
            None => format!(
                "Type<{}, {}>",
                predicate(&constraint.predicate),
                quoted(&constraint.summary)
            ),
        }
    }

    pub fn attr(&self, attr: &AttrDef) -> String {
        let mut default = attr.default.as_ref().and_then(|value| cpp::print(value, attr.kind));
        let constraint = match &attr.ods {
            None => plain_attr(attr),
            Some(ods) => match self
                .attrs
                .iter()
                .find(|(_, it)| (&it.predicate, &it.storage) == (&ods.predicate, &ods.storage))
            {
                Some(("UnitAttr", _)) => return "UnitAttr".into(),
                Some((name, _)) => (*name).into(),
                None => {
                    // Nothing would tell C++ how to build the default.
                    default = None;
                    format!(
                        "ConfinedAttr<AnyAttr, [AttrConstraint<{}, {}>]>",
                        predicate(&ods.predicate),
                        quoted(&ods.summary)
                    )
                }
            },
        };
        match default {
            Some(default) => {
                format!("DefaultValuedOptionalAttr<{constraint}, {}>", quoted(&default))
            }
            None if attr.optional || attr.default.is_some() => {
                format!("OptionalAttr<{constraint}>")
            }
            None => constraint,
        }
    }

    pub fn ods_trait(&self, kept: &OdsTrait) -> Option<String> {
        let params = commas(kept.params.iter().map(|it| quoted(it)));
        match (kept.name.as_str(), &kept.predicate) {
            (name, _) if self.has(name, "Trait") => Some(name.into()),
            ("HasParent", _) => Some(format!("ParentOneOf<[{params}]>")),
            (
                name @ ("AllTypesMatch"
                | "AllElementTypesMatch"
                | "AllShapesMatch"
                | "AllRanksMatch"),
                _,
            ) => Some(format!("{name}<[{params}]>")),
            (name @ "SingleBlockImplicitTerminator", Some(_)) => Some(format!("{name}<{params}>")),
            (name, Some(demand)) if *demand != Predicate::default() => {
                let words = if let [summary] = &kept.params[..] { summary } else { name };
                Some(format!("PredOpTrait<{}, {}>", quoted(words), predicate(demand)))
            }
            _ => None,
        }
    }
}

fn tensor_of(dtypes: &[DType]) -> String {
    match dtypes {
        [] => "TF_Tensor".into(),
        &[dtype] => format!("{}Tensor", dtype::def_name(dtype)),
        _ => format!("TensorOf<[{}]>", commas(dtypes.iter().map(|&it| dtype::def_name(it)))),
    }
}

fn plain_attr(attr: &AttrDef) -> String {
    let (item, array) = match attr.kind {
        AttrKind::String if !attr.choices.is_empty() => {
            let choices = attr.choices.iter().map(|it| quoted(&cpp::escape(it.as_bytes())));
            (format!("TF_AnyStrAttrOf<[{}]>", commas(choices)), None)
        }
        AttrKind::Type if !attr.dtypes.is_empty() => {
            let dtypes = attr.dtypes.iter().map(|&it| dtype::def_name(it));
            (format!("TypeAttrOf<AnyTypeOf<[{}]>>", commas(dtypes)), None)
        }
        AttrKind::String => ("StrAttr".into(), Some("StrArrayAttr")),
        AttrKind::Int => ("I64Attr".into(), Some("I64ArrayAttr")),
        AttrKind::Float => ("F32Attr".into(), Some("F32ArrayAttr")),
        AttrKind::Double => ("F64Attr".into(), Some("F64ArrayAttr")),
        AttrKind::Bool => ("BoolAttr".into(), Some("BoolArrayAttr")),
        AttrKind::Type => ("TypeAttr".into(), Some("TypeArrayAttr")),
        AttrKind::Shape => ("TF_ShapeAttr".into(), Some("TF_ShapeAttrArray")),
        AttrKind::Func => ("SymbolRefAttr".into(), Some("TF_SymbolRefArrayAttr")),
        AttrKind::Tensor => ("TF_TensorAttr".into(), None),
        AttrKind::Any => ("AnyAttr".into(), None),
    };
    let whole = match array {
        _ if !attr.list => item,
        Some(array) => array.into(),
        None => format!("TypedArrayAttrBase<{item}, {}>", quoted(&attr.type_name())),
    };
    match attr.minimum {
        Some(least) => format!(
            "ConfinedAttr<{whole}, [{}<{least}>]>",
            if attr.list { "ArrayMinCount" } else { "IntMinValue" }
        ),
        None => whole,
    }
}

pub fn region(region: &RegionDef) -> String {
    let each = match &region.predicate {
        demand if *demand == Predicate::default() => "AnyRegion".into(),
        demand => format!("Region<{}>", predicate(demand)),
    };
    if region.variadic { format!("VariadicRegion<{each}>") } else { each }
}

pub fn effect(Effect { kind, resource }: &Effect) -> String {
    let class = EFFECTS.iter().find(|(it, _)| it == kind).map_or("", |(_, class)| class);
    let class = if *kind == EffectKind::Alloc { "Alloc" } else { class };
    match resource.as_str() {
        "DefaultResource" => format!("Mem{class}"),
        "AutomaticAllocationScopeResource" => format!("Mem{class}<{resource}>"),
        _ => format!(
            "Mem{class}<Resource<{}>>",
            quoted(&format!("::mlir::TF::ResourceEffects::{resource}"))
        ),
    }
}

fn predicate(demand: &Predicate) -> String {
    match demand {
        Predicate::Cpp(cpp) => format!("CPred<{}>", quoted(cpp)),
        Predicate::All(parts) => format!("And<[{}]>", commas(parts.iter().map(predicate))),
        Predicate::Any(parts) => format!("Or<[{}]>", commas(parts.iter().map(predicate))),
        Predicate::Not(part) => format!("Neg<{}>", predicate(part)),
    }
}

/// A TableGen string, which has no way to hold a carriage return or a NUL.
pub fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
    format!("\"{}\"", escaped.replace(['\r', '\0'], " "))
}
