//! Reads the constraint on an attribute or property.

use super::predicate::{Flattener, conjuncts};
use super::{cpp, dtype};
use crate::tablegen::Def;
use opsmith_model::ods::{AttrConstraint, Predicate};
use opsmith_model::{AttrDef, AttrKind, AttrValue};
use opsmith_syntax::Diagnostic;

/// The attrs that a kind alone describes.
const PLAIN: &[&str] = &[
    "AnyAttr",
    "BoolAttr",
    "ElementsAttr",
    "F32Attr",
    "F64Attr",
    "FlatSymbolRefAttr",
    "I64Attr",
    "StrAttr",
    "SymbolRefAttr",
    "TF_ShapeAttr",
    "TF_TensorAttr",
    "TypeAttr",
];

/// The declaration, with no name yet, that an `Attr` or a `Property` stands for.
pub fn read(def: Def, flattener: &mut Flattener) -> Result<AttrDef, Diagnostic> {
    let predicate = flattener.of(def)?;
    let mut attr = AttrDef::default();
    let mut is_plain = true;
    let mut core = def;
    let mut default = None;
    for depth in 0.. {
        flattener.spend(def, 0, depth)?;
        default = default.or(core.field("defaultValue").text().filter(|it| !it.is_empty()));
        attr.optional |= core.field("isOptional").int() == Some(1) || core.is_a("OptionalProp");
        for limit in core.field("attrConstraints").defs() {
            let minimum = minimum(&flattener.of(limit)?);
            is_plain &= minimum.is_some();
            attr.minimum = attr.minimum.max(minimum);
        }
        let base = core.field("baseAttr").def().or(core.field("baseProperty").def());
        // An `ArrayProp` names its items as its base, but is no more one of them than a list is.
        let Some(base) = base.filter(|_| !core.is_a("ArrayProp")) else { break };
        core = base;
    }
    let item = core.field("elementAttr").def().filter(|it| it.field("elementAttr").def().is_none());
    is_plain &= classify(&mut attr, item.unwrap_or(core), item.is_some(), flattener)?;
    attr.minimum =
        attr.minimum.filter(|&it| if attr.list { it >= 0 } else { attr.kind == AttrKind::Int });

    let enumeration = item.unwrap_or(core).field("enum").def().unwrap_or(core);
    if let Some(text) = default
        .filter(|it| !attr.optional || !it.ends_with("nullopt") || attr.kind == AttrKind::Shape)
    {
        let case = enumeration
            .field("enumerants")
            .defs()
            .find(|case| case.field("symbol").text() == text.rsplit("::").next());
        let number = case
            .filter(|_| attr.kind == AttrKind::Int && !text.contains('|'))
            .and_then(|case| case.field("value").int());
        let value = number.map(AttrValue::Int).or_else(|| cpp::parse(text, attr.kind, attr.list));
        // ODS lets a default break its own constraint, so such a one is only carried along.
        let value = value.filter(|it| attr.admit(it).is_ok());
        attr.default = Some(value.unwrap_or_else(|| AttrValue::Foreign(text.into())));
        attr.optional = false;
    }
    if !is_plain {
        let case = |case: Def| Some((case.field("str").text()?.into(), case.field("value").int()?));
        attr.ods = Some(Box::new(AttrConstraint {
            summary: def.field("summary").text().unwrap_or_default().trim().into(),
            predicate,
            storage: storage(core).into(),
            cases: enumeration.field("enumerants").defs().filter_map(case).collect(),
            is_flags: enumeration.is_a("BitEnumBase"),
            case_prefix: case_prefix(core),
        }));
    }
    Ok(attr)
}

/// How an `EnumAttr` in one of the two usual formats starts.
fn case_prefix(def: Def) -> Option<String> {
    let dialect = def.field("dialect").def()?.field("name").text()?;
    let mnemonic = def.field("mnemonic").text().filter(|_| def.is_a("EnumAttr"))?;
    match &*def.field("assemblyFormat").text()?.replace(char::is_whitespace, "") {
        "$value" => Some(format!("#{dialect}<{mnemonic} ")),
        "`<`$value`>`" => Some(format!("#{dialect}.{mnemonic}<")),
        _ => None,
    }
}

fn storage(def: Def<'_>) -> &str {
    let class = def.field("storageType").text().unwrap_or_default().trim();
    class.strip_prefix("::mlir::").filter(|it| !it.contains("::")).unwrap_or(class)
}

/// Sets the kind and the allowed values from one value's constraint, and says if they are all of it.
fn classify(
    attr: &mut AttrDef,
    def: Def,
    is_item: bool,
    flattener: &mut Flattener,
) -> Result<bool, Diagnostic> {
    let (kind, is_list) = kind_of(def);
    (attr.kind, attr.list) =
        if is_list && is_item { (AttrKind::Any, true) } else { (kind, is_list || is_item) };
    if PLAIN.contains(&def.name()) {
        return Ok(true);
    }
    match attr.kind {
        AttrKind::String => attr.choices = choices(&flattener.of(def)?).unwrap_or_default(),
        AttrKind::Type if def.is_a("TypeAttrOf") => {
            // The last part of the predicate applies the type's own to the value that is held.
            let parts =
                def.field("predicate").def().into_iter().flat_map(|it| it.field("children").defs());
            if let Some(held) = parts.last().and_then(|it| it.field("children").defs().next()) {
                attr.dtypes = dtype::admitted(&flattener.flatten(held, 0)?).unwrap_or_default();
            }
        }
        _ => {}
    }
    Ok(!attr.choices.is_empty() || !attr.dtypes.is_empty())
}

/// The kind of a value, and whether it is a list of that kind.
fn kind_of(def: Def) -> (AttrKind, bool) {
    let class = storage(def);
    let dense = class.strip_prefix("Dense").and_then(|it| it.strip_suffix("ArrayAttr"));
    let vector = class.strip_prefix("::llvm::SmallVector<").and_then(|it| it.strip_suffix('>'));
    let width = def.field("valueType").def().and_then(|it| it.field("bitwidth").int());
    let kind = match dense.or(vector).unwrap_or(class) {
        _ if def.is_a("EnumAttrInfo") || def.is_a("EnumProp") => AttrKind::Int,
        _ if def.name() == "TF_ShapeAttr" => AttrKind::Shape,
        "IntegerAttr" if width == Some(1) => AttrKind::Bool,
        "BoolAttr" | "UnitAttr" | "Bool" | "bool" => AttrKind::Bool,
        "IntegerAttr" | "I8" | "I16" | "I32" | "I64" | "int" | "unsigned" => AttrKind::Int,
        item if item.trim_start_matches('u').starts_with("int") && item.ends_with("_t") => {
            AttrKind::Int
        }
        "FloatAttr" if width == Some(32) => AttrKind::Float,
        "F32" | "float" => AttrKind::Float,
        "FloatAttr" | "F64" | "double" => AttrKind::Double,
        "StringAttr" | "std::string" => AttrKind::String,
        "TypeAttr" => AttrKind::Type,
        "SymbolRefAttr" | "FlatSymbolRefAttr" => AttrKind::Func,
        item if item.ends_with("ElementsAttr") && !item.contains("::") => AttrKind::Tensor,
        _ => AttrKind::Any,
    };
    (kind, dense.or(vector).is_some() || class == "ArrayAttr")
}

/// The `n` of `IntMinValue<n>` or `ArrayMinCount<n>`.
fn minimum(limit: &Predicate) -> Option<i64> {
    const TESTS: [&str; 2] = [
        "::llvm::cast<::mlir::IntegerAttr>($_self).getInt() >= ",
        "::llvm::cast<::mlir::ArrayAttr>($_self).size() >= ",
    ];
    let Predicate::Cpp(cpp) = limit else { return None };
    TESTS.iter().find_map(|test| cpp.strip_prefix(test)?.parse().ok())
}

/// The strings of a predicate `value == "a" || value == "b"`.
fn choices(predicate: &Predicate) -> Option<Vec<String>> {
    let [Predicate::Cpp(cpp)] = conjuncts(predicate) else { return None };
    let (mut choices, mut rest) = (Vec::new(), cpp.as_str());
    loop {
        let (getter, literal) = rest.split_once(".getValue() == ")?;
        let is_own_value = getter.contains("$_self") && !getter.contains(['!', '&', '|']);
        let (choice, after) = cpp::string(literal).filter(|_| is_own_value)?;
        choices.push(choice.try_into().ok()?);
        if after.is_empty() {
            return Some(choices);
        }
        rest = after.trim_start().strip_prefix("||")?;
    }
}
