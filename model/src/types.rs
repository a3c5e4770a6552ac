//! The types of values in a program.

use crate::{DType, Dims, Element, Real, Shape, Tensor};
use serde::{Deserialize, Serialize};
use std::{fmt, sync::Arc};

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// A tensor.
    Tensor(DType, Shape),
    /// A token that only orders ops.
    Control,
    /// Any other MLIR type, as MLIR spells it: `i32`, `memref<4xf32>`, `!lab.tag`.
    Foreign(Arc<str>),
}

impl Type {
    /// The dtype, if this is a tensor.
    pub fn dtype(&self) -> Option<DType> {
        if let Self::Tensor(dtype, _) = self { Some(*dtype) } else { None }
    }

    /// Whether a concrete tensor has this type.
    pub fn admits(&self, dtype: DType, sizes: &[usize]) -> bool {
        self.dtype() == Some(dtype) && self.shape().admits(sizes)
    }

    /// The shape; unknown unless this is a tensor.
    pub fn shape(&self) -> &Shape {
        static UNKNOWN: Shape = Shape::UNKNOWN;
        if let Self::Tensor(_, shape) = self { shape } else { &UNKNOWN }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(dtype, shape) => write!(f, "{dtype}{shape}"),
            Self::Control => f.write_str("control"),
            Self::Foreign(text) => f.write_str(text),
        }
    }
}

/// What inference knows about a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fact {
    /// The value's type.
    pub ty: Type,
    /// The elements of a small integer tensor, in row-major order, as far as they are known.
    pub ints: Option<Dims>,
    /// The value of an `f32` or `f64` scalar that is a constant of the program.
    pub real: Option<Real>,
    /// For a resource or variant, the shape of each part of what it holds; empty if unknown.
    pub contents: Box<[Shape]>,
}

impl Fact {
    /// The most elements that inference follows; also the highest rank that it makes up.
    pub const MAX_INTS: usize = 256;

    /// The type of a concrete tensor, and its elements if it is a small one of integers.
    pub fn of<T: Element>(tensor: &Tensor<T>) -> Self {
        let small = tensor.dtype().is_int() && tensor.len() <= Self::MAX_INTS;
        let ints = small.then(|| tensor.to_ints().ok()).flatten();
        Self {
            ints: ints.map(|ints| ints.into_iter().map(Some).collect()),
            ..Type::Tensor(tensor.dtype(), Shape::of(tensor.shape())).into()
        }
    }

    /// All that inference can use of a constant of the program.
    pub fn constant(tensor: &Tensor) -> Self {
        let real = match tensor.dtype() {
            _ if !tensor.shape().is_empty() => None,
            DType::F32 => tensor.elements::<f32>().ok().map(|it| f64::from(it[0])),
            DType::F64 => tensor.elements::<f64>().ok().map(|it| it[0]),
            _ => None,
        };
        Self { real: real.map(Real), ..Self::of(tensor) }
    }

    /// This, with the shape that `other` knows of the same value; `None` if they disagree.
    pub fn merge(mut self, other: &Self) -> Option<Self> {
        match (&mut self.ty, &other.ty) {
            (Type::Tensor(a, shape), Type::Tensor(b, known)) if a == b => {
                *shape = shape.merge(known)?;
            }
            (a, b) => (a == b).then_some(())?,
        }
        Some(self)
    }

    /// What holds for a value that is either this or `other`, which has the same dtype.
    pub fn common(&self, other: &Self) -> Self {
        let Type::Tensor(dtype, shape) = &self.ty else { return self.clone() };
        let ints = Shape(self.ints.clone()).common(&Shape(other.ints.clone())).0;
        let contents = self.contents.iter().zip(&other.contents).map(|(a, b)| a.common(b));
        Self {
            ty: Type::Tensor(*dtype, shape.common(other.ty.shape())),
            ints: ints.filter(|_| self.ty == other.ty),
            real: self.real.filter(|_| self.real == other.real),
            contents: contents.collect(),
        }
    }

    /// The elements as far as they are known, which may be only their number.
    pub fn partial_ints(&self) -> Option<Dims> {
        let len = self.ty.shape().element_count().filter(|&len| len <= Self::MAX_INTS as i64);
        self.ints.clone().or_else(|| Shape::of_rank(len? as usize).0)
    }
}

impl From<Type> for Fact {
    fn from(ty: Type) -> Self {
        Self { ty, ints: None, real: None, contents: Box::default() }
    }
}
