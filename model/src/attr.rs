//! Attrs: the values that configure an op, and their declarations.

mod convert;

pub use convert::FromAttr;

use crate::ods::AttrConstraint;
use crate::words::{commas, count, either};
use crate::{BString, DType, Derivation, Result, Shape, Tensor, bail, ensure, is_default};
use bstr::{ByteSlice, ByteVec};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// The declaration of an attr.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AttrDef {
    /// The name, which no other attr or argument of the op has.
    pub name: String,
    /// Prose about it.
    #[serde(skip_serializing_if = "is_default")]
    pub doc: String,
    /// The kind of its value, or of each item of a list.
    pub kind: AttrKind,
    /// Whether the value is a list.
    #[serde(skip_serializing_if = "is_default")]
    pub list: bool,
    /// The value where none is given.
    #[serde(skip_serializing_if = "is_default")]
    pub default: Option<AttrValue>,
    /// Whether it may be absent although it has no default.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    /// The least value of an `int`, or the least length of a list.
    #[serde(skip_serializing_if = "is_default")]
    pub minimum: Option<i64>,
    /// The dtypes that a `type` may be, as written; any if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub dtypes: Vec<DType>,
    /// The values that a `string` may have, as written; any if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub choices: Vec<String>,
    /// The type attr that a `tensor`'s dtype sets: the `T` of `value: tensor<T>`.
    #[serde(skip_serializing_if = "is_default")]
    pub element: Option<String>,
    /// Where the value comes from, if no argument's type or count already says so.
    #[serde(skip_serializing_if = "is_default")]
    pub derived: Option<Derivation>,
    /// What ODS says of it beyond the fields above.
    #[serde(skip_serializing_if = "is_default")]
    pub ods: Option<Box<AttrConstraint>>,
}

impl AttrDef {
    /// A required attr with no constraint but its kind.
    pub fn new(name: impl Into<String>, kind: AttrKind) -> Self {
        Self { name: name.into(), kind, ..Self::default() }
    }

    /// The type as a `REGISTER_OP` spec writes it: `int`, `list(type)`.
    pub fn type_name(&self) -> String {
        if self.list { format!("list({})", self.kind.name()) } else { self.kind.name().into() }
    }

    /// Checks a value against the kind, the minimum and the allowed values.
    pub fn admit(&self, value: &AttrValue) -> Result<()> {
        let minimum = self.minimum.unwrap_or(i64::MIN);
        match value {
            AttrValue::Placeholder(_) | AttrValue::Foreign(_) => Ok(()),
            AttrValue::List(items) if self.list => {
                let found = items.len();
                ensure!(
                    found as i64 >= minimum,
                    "must have at least {}, but has {found}",
                    count(minimum as usize, "item")
                );
                items.iter().try_for_each(|item| self.admit_item(item))
            }
            _ if self.list => bail!("must be a {}, but is {value}", self.type_name()),
            &AttrValue::Int(int) if int < minimum => {
                bail!("must be at least {minimum}, but is {int}")
            }
            _ => self.admit_item(value),
        }
    }

    fn admit_item(&self, item: &AttrValue) -> Result<()> {
        match (self.kind, item) {
            (AttrKind::Type, AttrValue::Type(dtype)) => {
                let allowed = self.dtypes.is_empty() || self.dtypes.contains(dtype);
                ensure!(allowed, "must be {}, but is {dtype}", either(&self.dtypes));
            }
            (AttrKind::String, AttrValue::String(text)) => {
                let allowed = self.choices.is_empty() || self.choices.iter().any(|it| text == it);
                let choices = self.choices.iter().map(|choice| format!("{choice:?}"));
                ensure!(allowed, "must be {}, but is {item}", either(choices));
            }
            (AttrKind::Int, AttrValue::Int(_))
            | (AttrKind::Float | AttrKind::Double, AttrValue::Float(_))
            | (AttrKind::Bool, AttrValue::Bool(_))
            | (AttrKind::Shape, AttrValue::Shape(_))
            | (AttrKind::Tensor, AttrValue::Tensor(_))
            | (AttrKind::Func, AttrValue::Func(_))
            | (AttrKind::Any, _) => {}
            _ => bail!("must be of type {}, but holds {item}", self.type_name()),
        }
        Ok(())
    }
}

/// The kind of an attr's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttrKind {
    /// Bytes, usually text.
    String,
    /// A 64-bit integer.
    Int,
    /// A 32-bit float.
    Float,
    /// A 64-bit float. TensorFlow has none.
    Double,
    /// A truth value.
    Bool,
    /// A dtype.
    Type,
    /// A partly known shape.
    Shape,
    /// A tensor.
    Tensor,
    /// A reference to a function or another symbol.
    Func,
    /// Any value: an MLIR attribute that no other kind fits.
    #[default]
    Any,
}

impl AttrKind {
    /// Every kind.
    pub const ALL: [Self; 10] = {
        use AttrKind::*;
        [String, Int, Float, Double, Bool, Type, Shape, Tensor, Func, Any]
    };

    /// The name in `op!` and in a `REGISTER_OP` spec.
    pub fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Int => "int",
            Self::Float => "float",
            Self::Double => "double",
            Self::Bool => "bool",
            Self::Type => "type",
            Self::Shape => "shape",
            Self::Tensor => "tensor",
            Self::Func => "func",
            Self::Any => "any",
        }
    }
}

/// The value of an attr.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttrValue {
    /// Bytes, usually text.
    String(#[serde(with = "escaped")] BString),
    /// An integer.
    Int(i64),
    /// A float. That of a `float` attr is exactly an `f32`.
    Float(Real),
    /// A truth value.
    Bool(bool),
    /// A dtype.
    Type(DType),
    /// A partly known shape.
    Shape(Box<Shape>),
    /// A tensor.
    Tensor(Box<Tensor>),
    /// A reference to a function or another symbol.
    Func(Box<FuncRef>),
    /// Values of one kind.
    List(Vec<AttrValue>),
    /// Inside a function: the value of the function's attr of this name.
    Placeholder(String),
    /// Text that opsmith carries but does not interpret, such as an ODS default in C++.
    Foreign(String),
}

impl fmt::Display for AttrValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::String(text) => write!(f, "{text:?}"),
            Self::Int(int) => int.fmt(f),
            Self::Float(Real(real)) if f64::from(*real as f32) == *real => {
                write!(f, "{:?}", *real as f32)
            }
            Self::Float(real) => real.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
            Self::Type(dtype) => dtype.fmt(f),
            Self::Shape(shape) => shape.fmt(f),
            Self::Tensor(tensor) => write!(f, "{tensor:?}"),
            Self::Func(func) => write!(f, "@{}", func.name),
            Self::List(items) => write!(f, "[{}]", commas(items)),
            Self::Placeholder(name) => write!(f, "${name}"),
            Self::Foreign(text) => f.write_str(text),
        }
    }
}

/// A reference to a function, with values for the function's own attrs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FuncRef {
    /// The function's symbol.
    pub name: String,
    /// Its attrs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attrs: BTreeMap<String, AttrValue>,
}

/// A float that equals itself: it compares by bits, and all NaNs are one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Real(pub f64);

impl PartialEq for Real {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits() || (self.0.is_nan() && other.0.is_nan())
    }
}

impl Eq for Real {}

impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

// Serialised as text, because JSON has no number for infinity or NaN.
impl From<Real> for String {
    fn from(real: Real) -> Self {
        real.to_string()
    }
}

impl TryFrom<String> for Real {
    type Error = std::num::ParseFloatError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

/// Bytes that serialise as text with backslash escapes.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Escaped(#[serde(with = "escaped")] pub BString);

mod escaped {
    use super::{BString, ByteSlice, ByteVec, Deserialize};

    pub fn serialize<S: serde::Serializer>(bytes: &BString, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&bytes.escape_bytes())
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<BString, D::Error> {
        Ok(Vec::unescape_bytes(String::deserialize(from)?).into())
    }
}
