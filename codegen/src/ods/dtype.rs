//! What ODS and MLIR call each dtype.

use opsmith_model::DType::{self, *};
use opsmith_model::ods::Predicate;

/// Each dtype in order, its def in `tf_op_base.td` after `TF_`, and its MLIR type.
const NAMES: [(DType, &str, &str); DType::ALL.len()] = [
    (F32, "Float32", "f32"),
    (F64, "Float64", "f64"),
    (I32, "Int32", "i32"),
    (U8, "Uint8", "ui8"),
    (I16, "Int16", "i16"),
    (I8, "Int8", "i8"),
    (DType::String, "Str", "!tf_type.string"),
    (Complex64, "Complex64", "complex<f32>"),
    (I64, "Int64", "i64"),
    (Bool, "Bool", "i1"),
    (QI8, "Qint8", "!tf_type.qint8"),
    (QU8, "Quint8", "!tf_type.quint8"),
    (QI32, "Qint32", "!tf_type.qint32"),
    (BF16, "Bfloat16", "bf16"),
    (QI16, "Qint16", "!tf_type.qint16"),
    (QU16, "Quint16", "!tf_type.quint16"),
    (U16, "Uint16", "ui16"),
    (Complex128, "Complex128", "complex<f64>"),
    (F16, "Float16", "f16"),
    (Resource, "Resource", "!tf_type.resource"),
    (Variant, "Variant", "!tf_type.variant"),
    (U32, "Uint32", "ui32"),
    (U64, "Uint64", "ui64"),
    (F8E5M2, "Float8E5M2", "f8E5M2"),
    (F8E4M3FN, "Float8E4M3FN", "f8E4M3FN"),
    (F8E4M3FNUZ, "Float8E4M3FNUZ", "f8E4M3FNUZ"),
    (F8E4M3B11FNUZ, "Float8E4M3B11FNUZ", "f8E4M3B11FNUZ"),
    (F8E5M2FNUZ, "Float8E5M2FNUZ", "f8E5M2FNUZ"),
    (I4, "Int4", "i4"),
    (U4, "Uint4", "ui4"),
    (I2, "Int2", "i2"),
    (U2, "Uint2", "ui2"),
    (F4E2M1FN, "Float4E2M1FN", "f4E2M1FN"),
];

/// The def that admits a dtype: `TF_Float32`.
pub fn def_name(dtype: DType) -> std::string::String {
    format!("TF_{}", NAMES[dtype as usize - 1].1)
}

/// How MLIR spells a dtype.
pub fn to_mlir(dtype: DType) -> &'static str {
    NAMES[dtype as usize - 1].2
}

/// The dtype that MLIR spells so.
pub fn from_mlir(spelling: &str) -> Option<DType> {
    NAMES.iter().find(|(.., mlir)| *mlir == spelling).map(|(dtype, ..)| *dtype)
}

/// The dtypes that a predicate on an element type admits, in written order; none if it admits all.
pub fn admitted(predicate: &Predicate) -> Option<Vec<DType>> {
    let choices = match predicate {
        Predicate::Any(choices) => choices,
        lone => std::slice::from_ref(lone),
    };
    let admits_all = |it: &Predicate| {
        *it == Predicate::default()
            || tested_class(it).is_some_and(|it| it.ends_with("TF::TensorFlowType"))
    };
    if choices.iter().any(admits_all) {
        return Some(Vec::new());
    }
    // TensorFlow's constraints admit each dtype's reference type too.
    let is_ref = |it: &Predicate| {
        tested_class(it).is_some_and(|it| it.contains("TF::") && it.ends_with("RefType"))
    };
    let dtypes = choices.iter().filter(|it| !is_ref(it)).map(|it| from_mlir(&only_type(it)?));
    dtypes.collect::<Option<Vec<_>>>().filter(|dtypes| !dtypes.is_empty())
}

/// The C++ class `C` of a predicate `isa<C>($_self)`.
pub fn tested_class(predicate: &Predicate) -> Option<&str> {
    let Predicate::Cpp(cpp) = predicate else { return None };
    let call = cpp.trim_start_matches("::").trim_start_matches("llvm::");
    let class = call.strip_prefix("isa<")?.strip_suffix(">($_self)")?;
    Some(class.trim_start_matches("::").trim_start_matches("mlir::"))
}

/// How MLIR spells the one scalar type that a predicate admits.
pub fn only_type(predicate: &Predicate) -> Option<std::string::String> {
    match predicate {
        Predicate::All(parts) => {
            let [outer, Predicate::Cpp(part)] = &parts[..] else { return None };
            let test =
                part.strip_prefix("::llvm::cast<::mlir::ComplexType>($_self).getElementType()")?;
            (tested_class(outer)? == "ComplexType")
                .then_some(format!("complex<{}>", tested_scalar(test)?))
        }
        Predicate::Cpp(cpp) if cpp.starts_with("$_self") => tested_scalar(&cpp["$_self".len()..]),
        _ => match tested_class(predicate)?.strip_suffix("Type")? {
            "BFloat16" => Some("bf16".into()),
            "FloatTF32" => Some("tf32".into()),
            class @ ("Index" | "None") => Some(class.to_lowercase()),
            class => match (class.strip_prefix("TF::"), class.strip_prefix("Float")) {
                (Some(name), _) => Some(format!("!tf_type.{}", name.to_lowercase())),
                (_, Some(format)) if !format.is_empty() => Some(format!("f{format}")),
                _ => None,
            },
        },
    }
}

/// The type that a call such as `.isSignlessInteger(32)` tests for.
fn tested_scalar(call: &str) -> Option<std::string::String> {
    const CALLS: [(&str, &str, &str); 4] = [
        (".isSignlessInteger(", ")", "i"),
        (".isUnsignedInteger(", ")", "ui"),
        (".isSignedInteger(", ")", "si"),
        (".isF", "()", "f"),
    ];
    CALLS.iter().find_map(|(before, after, letter)| {
        let width: u32 = call.strip_prefix(before)?.strip_suffix(after)?.parse().ok()?;
        Some(format!("{letter}{width}"))
    })
}
