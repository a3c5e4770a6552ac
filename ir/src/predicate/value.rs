//! The values of C++ expressions.

use super::{Subject, Truth, every};
use crate::mlir::{Attribute, MlirType, Scalar};
use crate::{Block, Op, Region};
use opsmith_model::{BString, Dim};
use std::cmp::Ordering;

/// `ShapedType::kDynamic`
const DYNAMIC: i64 = i64::MIN;

#[derive(Clone)]
pub(crate) enum Value<'a> {
    /// An optional argument that is absent.
    Null,
    /// An integer or a `bool`.
    Int(i128),
    Text(BString),
    Type(MlirType),
    Attr(Attribute),
    /// An operand or result of this type.
    Ssa(MlirType),
    List(Vec<Value<'a>>),
    /// `$_op`
    Subject(Subject<'a>),
    /// Another op; `None` is the module that a graph stands for.
    Op(Option<Op<'a>>),
    Region(Region<'a>),
    Block(Block<'a>),
}

impl<'a> Value<'a> {
    /// The value of a string or an integer in C++.
    pub(super) fn literal(token: &str) -> Option<Self> {
        if let Some(quoted) = token.strip_prefix('"').filter(|it| !it.contains('\\')) {
            return Some(Self::Text(quoted.strip_suffix('"')?.into()));
        }
        let digits = token.trim_end_matches(['u', 'U', 'l', 'L']);
        let (digits, radix) = match digits.strip_prefix("0x") {
            Some(hex) => (hex, 16),
            None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
        };
        i128::from_str_radix(digits, radix).ok().map(Self::Int)
    }

    pub(super) fn constant(name: &str) -> Option<Self> {
        match name {
            "true" | "false" => Some((name == "true").into()),
            "nullptr" => Some(Self::Null),
            "ShapedType::kDynamic" => Some(Self::dim(None)),
            _ => None,
        }
    }

    pub(super) fn dim(dim: Dim) -> Self {
        Self::Int(dim.unwrap_or(DYNAMIC).into())
    }

    pub(super) fn truth(&self) -> Truth {
        Some(!matches!(self, Self::Null | Self::Int(0)))
    }

    /// An integer. A property's `$_self` is one in C++, and an attribute here.
    pub(super) fn int(&self) -> Option<i128> {
        match *self {
            Self::Int(int) | Self::Attr(Attribute::Scalar(Scalar::Int(int), _)) => Some(int),
            _ => None,
        }
    }

    pub(super) fn ty(&self) -> Option<&MlirType> {
        if let Self::Type(ty) = self { Some(ty) } else { None }
    }

    /// The type of an operand, result or attribute; a type itself.
    pub(super) fn type_of(&self) -> Option<MlirType> {
        match self {
            Self::Type(ty) | Self::Ssa(ty) => Some(ty.clone()),
            Self::Attr(attribute) => attribute.ty(),
            _ => None,
        }
    }

    /// What a loop over it gives.
    pub(super) fn items(&self) -> Option<Vec<Self>> {
        let int =
            |it: &Scalar| if let Scalar::Int(int) = it { Some(Self::Int(*int)) } else { None };
        Some(match self {
            Self::List(items) => items.clone(),
            Self::Attr(Attribute::Array(items)) => items.iter().cloned().map(Self::Attr).collect(),
            Self::Attr(Attribute::DenseArray(_, items)) => {
                items.iter().map(int).collect::<Option<_>>()?
            }
            Self::Region(region) => region.blocks().map(Self::Block).collect(),
            Self::Block(block) => block.ops().map(|op| Self::Op(Some(op))).collect(),
            _ => return None,
        })
    }

    pub(super) fn len(&self) -> Option<usize> {
        match self {
            Self::Text(text) | Self::Attr(Attribute::String(text)) => Some(text.len()),
            Self::Attr(Attribute::DenseArray(_, items)) => Some(items.len()),
            Self::Attr(Attribute::Dictionary(entries)) => Some(entries.len()),
            _ => self.items().map(|items| items.len()),
        }
    }

    pub(super) fn equals(&self, other: &Self) -> Truth {
        match (self, other) {
            (Self::Null, Self::Null) => Some(true),
            (Self::Null, _) | (_, Self::Null) => Some(false),
            (Self::Type(a), Self::Type(b)) => Some(a == b),
            (Self::Attr(a), Self::Attr(b)) => Some(a == b),
            (Self::Text(a) | Self::Attr(Attribute::String(a)), Self::Text(b)) => Some(a == b),
            (Self::List(a), Self::List(b)) if a.len() != b.len() => Some(false),
            (Self::List(a), Self::List(b)) => {
                every(true, a.iter().zip(b).map(|(a, b)| a.equals(b)))
            }
            _ => self.compare(other).map(Ordering::is_eq),
        }
    }

    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        Some(self.int()?.cmp(&other.int()?))
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

impl From<usize> for Value<'_> {
    fn from(count: usize) -> Self {
        Self::Int(count as i128)
    }
}

/// The dialect, mnemonic and parameters of `!lab.box<1>` or `#lab<box 1>`.
pub(crate) fn dialect_parts(text: &str) -> Option<(&str, &str, &str)> {
    let (dialect, rest) = text.strip_prefix(['!', '#'])?.split_once(['.', '<'])?;
    let (mnemonic, parameters) = rest.split_at(rest.find(['<', '>', ' ']).unwrap_or(rest.len()));
    let parameters = parameters.strip_suffix('>').unwrap_or(parameters);
    Some((dialect, mnemonic, parameters.strip_prefix(['<', ' ']).unwrap_or(parameters)))
}
