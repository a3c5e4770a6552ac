//! What the expressions of a shape rule evaluate to.

use crate::{AttrKind, AttrValue, BStr, Dim, Fact, FromAttr, Shape};
use std::borrow::Cow;

/// A value that may be partly known. Reading it as another kind gives that kind's unknown.
#[derive(Clone, Debug)]
pub(super) enum Value<'a> {
    Unknown,
    Int(i64),
    Float(f64),
    Bool(bool),
    Text(&'a BStr),
    /// A shape, or any other vector of integers.
    Dims(Shape),
    /// One shape or vector for each member of a group.
    Shapes(Vec<Shape>),
    /// The operands of an input, or a tensor attr.
    Operands(Cow<'a, [Fact]>),
}

impl<'a> Value<'a> {
    pub fn of_attr(kind: AttrKind, value: Option<&'a AttrValue>) -> Self {
        match value {
            Some(AttrValue::Int(int)) => Self::Int(*int),
            Some(AttrValue::Float(real)) => Self::Float(real.0),
            Some(AttrValue::Bool(flag)) => Self::Bool(*flag),
            Some(AttrValue::String(text)) => Self::Text(text.as_ref()),
            Some(AttrValue::Shape(shape)) => Self::Dims((**shape).clone()),
            Some(AttrValue::Tensor(tensor)) => Self::Operands(vec![Fact::constant(tensor)].into()),
            Some(AttrValue::List(items)) if kind == AttrKind::Shape => {
                Self::Shapes(items.iter().filter_map(<&Shape>::from_attr).cloned().collect())
            }
            Some(AttrValue::List(items)) => Self::Dims(items.iter().map(i64::from_attr).collect()),
            _ => Self::Unknown,
        }
    }

    /// A vector of one element counts as that element, as `value(axis)` does.
    pub fn int(&self) -> Dim {
        match self {
            Self::Int(int) => Some(*int),
            Self::Dims(Shape(Some(dims))) if dims.len() == 1 => dims[0],
            _ => None,
        }
    }

    pub fn flag(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    /// An operand counts as its shape, and an integer as a vector of one element.
    pub fn dims(&self) -> Shape {
        match self {
            Self::Int(int) => [Some(*int)].into_iter().collect(),
            Self::Dims(dims) => dims.clone(),
            _ => self.operands().first().map(|it| it.ty.shape().clone()).unwrap_or_default(),
        }
    }

    pub fn shapes(&self) -> Vec<Shape> {
        match self {
            Self::Shapes(shapes) => shapes.clone(),
            Self::Operands(facts) => facts.iter().map(|it| it.ty.shape().clone()).collect(),
            _ => vec![Shape::UNKNOWN],
        }
    }

    /// How many members of a group it speaks of, if it speaks of each on its own.
    pub fn members(&self) -> Option<usize> {
        if let Self::Shapes(shapes) = self { Some(shapes.len()) } else { None }
    }

    /// The most elements that it is known to give any one member of a group.
    pub fn longest(&self) -> usize {
        match self {
            Self::Dims(dims) => dims.rank(),
            Self::Shapes(shapes) => shapes.iter().filter_map(Shape::rank).max(),
            other => other.dims().rank(),
        }
        .unwrap_or(0)
    }

    /// The shape that it gives one member of a group.
    pub fn member(&self, member: usize) -> Shape {
        match self {
            Self::Shapes(shapes) => shapes.get(member).cloned().unwrap_or_default(),
            shared => shared.dims(),
        }
    }

    /// What is known of a value that is either this or `other`.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) if a == b => Self::Int(a),
            (Self::Dims(a), Self::Dims(b)) => Self::Dims(a.common(&b)),
            _ => Self::Unknown,
        }
    }

    pub fn operands(&self) -> &[Fact] {
        if let Self::Operands(facts) = self { facts } else { &[] }
    }
}

impl From<Dim> for Value<'_> {
    fn from(int: Dim) -> Self {
        int.map_or(Self::Unknown, Self::Int)
    }
}

impl From<Option<bool>> for Value<'_> {
    fn from(flag: Option<bool>) -> Self {
        flag.map_or(Self::Unknown, Self::Bool)
    }
}

impl From<Shape> for Value<'_> {
    fn from(dims: Shape) -> Self {
        Self::Dims(dims)
    }
}
