//! MLIR's C++ classes of types and attributes.

use super::{Truth, Value, every};
use crate::mlir::{Attribute, Container, MlirType, ShapedType};

/// What `isa<...>` asks for.
pub(crate) enum Class {
    Type(fn(&MlirType) -> Truth),
    Attr(fn(&Attribute) -> Truth),
    /// This one type.
    Exact(MlirType),
    /// `array<...>` of this type.
    Array(MlirType),
    /// The types of a dialect whose text starts so.
    Prefix(String),
    Any(Vec<Class>),
}

/// Asks about a shaped type in `container`.
fn held(ty: &MlirType, container: Container, test: fn(&ShapedType) -> bool) -> Truth {
    Some(ty.as_shaped().is_some_and(|it| it.container == container && test(it)))
}

/// An interface, which only a dialect's C++ can say whether its types implement.
fn open(ty: &MlirType, builtin: bool) -> Truth {
    (!matches!(ty, MlirType::Dialect(_))).then_some(builtin)
}

fn dense(attribute: &Attribute, test: fn(&MlirType) -> bool) -> Truth {
    Some(matches!(attribute, Attribute::Dense(dense) if test(&dense.ty.element)))
}

fn is_int(ty: &MlirType) -> bool {
    matches!(ty, MlirType::Integer(..) | MlirType::Index)
}

fn is_float(ty: &MlirType) -> bool {
    matches!(ty, MlirType::Float(..))
}

fn starts(attribute: &Attribute, word: &str) -> bool {
    matches!(attribute, Attribute::Opaque(text, _) if text.starts_with(word))
}

impl Class {
    pub(super) fn named(name: &str) -> Option<Self> {
        (Self::of_types(name).map(Self::Type))
            .or_else(|| Self::of_attributes(name).map(Self::Attr))
            .or_else(|| Self::spelled(name))
    }

    fn of_types(name: &str) -> Option<fn(&MlirType) -> Truth> {
        use Container::{MemRef, Tensor, Vector};
        Some(match name {
            "Type" => |_| Some(true),
            "IntegerType" => |ty| Some(matches!(ty, MlirType::Integer(..))),
            "FloatType" => |ty| Some(is_float(ty)),
            "ComplexType" => |ty| Some(matches!(ty, MlirType::Complex(_))),
            "TupleType" => |ty| Some(matches!(ty, MlirType::Tuple(_))),
            "FunctionType" => |ty| Some(matches!(ty, MlirType::Function(..))),
            "ShapedType" => |ty| open(ty, ty.as_shaped().is_some()),
            "ValueSemantics" => {
                |ty| open(ty, ty.as_shaped().is_some_and(|it| it.container != MemRef))
            }
            "TensorType" => |ty| held(ty, Tensor, |_| true),
            "RankedTensorType" => |ty| held(ty, Tensor, |it| it.shape.rank().is_some()),
            "UnrankedTensorType" => |ty| held(ty, Tensor, |it| it.shape.rank().is_none()),
            "BaseMemRefType" => |ty| held(ty, MemRef, |_| true),
            "MemRefType" => |ty| held(ty, MemRef, |it| it.shape.rank().is_some()),
            "UnrankedMemRefType" => |ty| held(ty, MemRef, |it| it.shape.rank().is_none()),
            "VectorType" => |ty| held(ty, Vector, |_| true),
            "FixedVectorType" => |ty| held(ty, Vector, |it| it.scalable.is_empty()),
            "ScalableVectorType" => |ty| held(ty, Vector, |it| !it.scalable.is_empty()),
            "bufferization::TensorLikeType" => |ty| open(ty, held(ty, Tensor, |_| true)?),
            "bufferization::BufferLikeType" => |ty| open(ty, held(ty, MemRef, |_| true)?),
            _ => return None,
        })
    }

    fn of_attributes(name: &str) -> Option<fn(&Attribute) -> Truth> {
        use Attribute::*;
        Some(match name {
            "Attribute" => |_| Some(true),
            "UnitAttr" => |it| Some(*it == Unit),
            "BoolAttr" => {
                |it| Some(matches!(it, Scalar(crate::mlir::Scalar::Int(_), MlirType::BOOL)))
            }
            "IntegerAttr" => |it| Some(matches!(it, Scalar(_, ty) if is_int(ty))),
            "FloatAttr" => |it| Some(matches!(it, Scalar(_, ty) if is_float(ty))),
            "StringAttr" => {
                |it| Some(matches!(it, String(_) | Scalar(crate::mlir::Scalar::String(_), _)))
            }
            "TypeAttr" => |it| Some(matches!(it, Type(_))),
            "ArrayAttr" => |it| Some(matches!(it, Array(_))),
            "DictionaryAttr" => |it| Some(matches!(it, Dictionary(_))),
            "SymbolRefAttr" => |it| Some(matches!(it, Symbol(_))),
            "FlatSymbolRefAttr" => |it| Some(matches!(it, Symbol(path) if path.len() == 1)),
            "AffineMapAttr" => |it| Some(matches!(it, AffineMap(_))),
            "StridedLayoutAttr" => |it| Some(matches!(it, Strided(..))),
            "IntegerSetAttr" => |it| Some(starts(it, "affine_set")),
            "LocationAttr" => |it| Some(starts(it, "loc")),
            "DenseResourceElementsAttr" => |it| Some(starts(it, "dense_resource")),
            "DenseArrayAttr" => |it| Some(matches!(it, DenseArray(..))),
            "DenseElementsAttr" => |it| dense(it, |_| true),
            "DenseIntElementsAttr" => |it| dense(it, is_int),
            "DenseFPElementsAttr" => |it| dense(it, is_float),
            "DenseIntOrFPElementsAttr" => |it| dense(it, |ty| !matches!(ty, MlirType::Dialect(_))),
            "DenseStringElementsAttr" => |it| dense(it, |ty| matches!(ty, MlirType::Dialect(_))),
            "SplatElementsAttr" => |it| Some(matches!(it, Dense(dense) if dense.is_splat())),
            "TypedAttr" => |it| (!starts(it, "#")).then(|| it.ty().is_some()),
            "ElementsAttr" => {
                |it| (!starts(it, "#")).then_some(matches!(it, Dense(_) | Opaque(_, Some(_))))
            }
            _ => return None,
        })
    }

    /// A class whose name says how its members are spelled.
    fn spelled(name: &str) -> Option<Self> {
        if let Some(item) = name.strip_prefix("Dense").and_then(|it| it.strip_suffix("ArrayAttr")) {
            return MlirType::from_word(&item.replace("Bool", "i1").to_lowercase())
                .map(Self::Array);
        }
        let word = match name.strip_suffix("Type")?.split_once("::") {
            Some(("quant", "Quantized")) => return Some(Self::Prefix("!quant.".into())),
            Some(("TF" | "tf_type", name)) => {
                let name = name.replace("TensorFlow", "").to_lowercase();
                return Some(Self::Prefix(format!("!tf_type.{name}")));
            }
            _ => match name.strip_suffix("Type")? {
                "BFloat16" => "bf16".into(),
                "FloatTF32" => "tf32".into(),
                plain @ ("Index" | "None") => plain.to_lowercase(),
                float => format!("f{}", float.strip_prefix("Float")?),
            },
        };
        MlirType::from_word(&word).map(Self::Exact)
    }

    pub(super) fn has(&self, value: &Value) -> Truth {
        match (self, value) {
            (_, Value::Null) => Some(false),
            (Self::Any(classes), _) => every(false, classes.iter().map(|class| class.has(value))),
            (Self::Type(test), Value::Type(ty)) => test(ty),
            (Self::Attr(test), Value::Attr(attribute)) => test(attribute),
            (Self::Exact(wanted), Value::Type(ty)) => Some(ty == wanted),
            (Self::Prefix(prefix), Value::Type(ty)) => {
                Some(matches!(ty, MlirType::Dialect(text) if text.starts_with(prefix)))
            }
            (Self::Array(item), Value::Attr(attribute)) => {
                Some(matches!(attribute, Attribute::DenseArray(ty, _) if ty == item))
            }
            _ => None,
        }
    }
}
