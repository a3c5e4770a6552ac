//! The parts of a definition that only MLIR's ODS can state.

mod inference;

pub use inference::TypeSource;

use crate::{DType, Type, is_default};
use serde::{Deserialize, Serialize};

/// An ODS predicate, with its substitutions made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Predicate {
    /// A C++ expression about `$_self`, with no parentheses around the whole.
    Cpp(String),
    /// All of these hold; true if there are none.
    All(Vec<Predicate>),
    /// One of these holds.
    Any(Vec<Predicate>),
    /// This does not hold.
    Not(Box<Predicate>),
}

impl Default for Predicate {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

/// A constraint on the type of an operand or result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TypeConstraint {
    /// What it admits, in words.
    pub summary: String,
    /// What it admits, in full.
    #[serde(skip_serializing_if = "is_default")]
    pub predicate: Predicate,
    /// The one type that it admits, where that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub exact: Option<Type>,
    /// Set where it admits exactly the tensors of these dtypes; of any dtype if empty.
    #[serde(skip_serializing_if = "is_default")]
    pub tensor_of: Option<Vec<DType>>,
}

/// What ODS says of an attr beyond its kind, minimum and allowed values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AttrConstraint {
    /// What it admits, in words.
    pub summary: String,
    /// What it admits, in full.
    #[serde(skip_serializing_if = "is_default")]
    pub predicate: Predicate,
    /// The C++ class that holds it, without its namespace if that is MLIR's: `DenseI64ArrayAttr`.
    #[serde(skip_serializing_if = "is_default")]
    pub storage: String,
    /// The cases of an enum: the word for each, and its number.
    #[serde(skip_serializing_if = "is_default")]
    pub cases: Vec<(String, i64)>,
    /// Whether the cases are flags, which may be combined.
    #[serde(skip_serializing_if = "is_default")]
    pub is_flags: bool,
    /// What stands before a case's word, and then `>`, in a dialect's own attribute: `#arith.fastmath<`.
    #[serde(skip_serializing_if = "is_default")]
    pub case_prefix: Option<String>,
}

/// The declaration of a region.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RegionDef {
    /// The name.
    pub name: String,
    /// Whether it stands for any number of regions.
    #[serde(skip_serializing_if = "is_default")]
    pub variadic: bool,
    /// What the region must be like.
    #[serde(skip_serializing_if = "is_default")]
    pub predicate: Predicate,
}

/// The declaration of a block that an op may branch to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SuccessorDef {
    /// The name.
    pub name: String,
    /// Whether it stands for any number of blocks.
    #[serde(skip_serializing_if = "is_default")]
    pub variadic: bool,
}

/// A trait or interface of an ODS op.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OdsTrait {
    /// The TableGen def or class: `Terminator`, `AllTypesMatch`.
    pub name: String,
    /// Its parameters, such as the names of the arguments that it relates.
    #[serde(skip_serializing_if = "is_default")]
    pub params: Vec<String>,
    /// What it demands of the op, if ODS says.
    #[serde(skip_serializing_if = "is_default")]
    pub predicate: Option<Predicate>,
}

/// An effect on a resource.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effect {
    /// What happens to the resource.
    pub kind: EffectKind,
    /// The resource's name.
    pub resource: String,
}

/// What an op does to a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectKind {
    /// It reads it.
    Read,
    /// It changes it.
    Write,
    /// It makes it.
    Alloc,
    /// It ends it.
    Free,
}
