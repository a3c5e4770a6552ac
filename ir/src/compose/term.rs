//! What an expression evaluates to, and how that becomes a tensor or an attr.

use super::Composer;
use super::number::{Number, Wish, tensor_of};
use crate::ValueId;
use opsmith_model::body::Scalar;
use opsmith_model::words::count;
use opsmith_model::{ArgDef, AttrKind, AttrValue, DType, FuncRef, Result, Shape, Tensor};
use opsmith_model::{bail, ensure};
use std::rc::Rc;

/// The most parts in a list that is written out, or in a number that has no dtype yet.
pub(super) const MAX_PARTS: usize = 256;

#[derive(Clone)]
pub(super) enum Term {
    Tensor(ValueId),
    /// A number that takes the dtype of what it meets.
    Number(Rc<Number>),
    /// An `i32` vector of dimensions that are not all known. It takes a dtype as a number does.
    Dims(ValueId),
    /// A tuple, a group of values, or the rows of a tensor.
    List(Rc<[Term]>),
    /// Any other value that is known: a truth value, a string, a dtype.
    Attr(AttrValue),
    /// Zeros like this value, where no gradient has reached it.
    Zero(ValueId),
    /// `_`
    Nothing,
}

impl From<ValueId> for Term {
    fn from(value: ValueId) -> Self {
        Self::Tensor(value)
    }
}

impl From<i64> for Term {
    fn from(int: i64) -> Self {
        Number::int(int).into()
    }
}

impl From<Number> for Term {
    fn from(number: Number) -> Self {
        Self::Number(number.into())
    }
}

impl<T: Into<Term>> FromIterator<T> for Term {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl Term {
    /// The value of an argument: its only member, or a list.
    pub fn group(arg: &ArgDef, mut members: impl Iterator<Item = Self>) -> Self {
        if arg.is_single() { members.next().unwrap_or(Self::Nothing) } else { members.collect() }
    }

    pub fn of_attr(kind: AttrKind, value: &AttrValue) -> Self {
        match value {
            AttrValue::Int(int) => (*int).into(),
            AttrValue::Float(real) if kind == AttrKind::Double => {
                Number::real(real.0, Wish::Double).into()
            }
            AttrValue::Float(real) => Number::real(real.0, Wish::Float).into(),
            AttrValue::List(items) => items.iter().map(|it| Self::of_attr(kind, it)).collect(),
            AttrValue::Shape(shape) => {
                shape.known().map_or_else(|| Self::Attr(value.clone()), Self::from_iter)
            }
            other => Self::Attr(other.clone()),
        }
    }

    /// The value for an attr of this kind, if it is known before the run.
    pub fn to_attr(&self, kind: AttrKind) -> Option<AttrValue> {
        Some(match (self, kind) {
            (Self::Number(number), AttrKind::Float) => (number.known_real()? as f32).into(),
            (Self::Number(number), AttrKind::Double) => number.known_real()?.into(),
            (Self::Number(number), _) => number.known_int()?.into(),
            (Self::List(sizes), AttrKind::Shape) if sizes.iter().all(|it| it.int().is_some()) => {
                Shape::from(&sizes.iter().filter_map(Self::int).collect::<Vec<_>>()[..]).into()
            }
            (Self::List(items), _) => return items.iter().map(|it| it.to_attr(kind)).collect(),
            (Self::Attr(AttrValue::String(name)), AttrKind::Func) => {
                FuncRef::from(str::from_utf8(name).ok()?).into()
            }
            (Self::Attr(value), _) => value.clone(),
            _ => return None,
        })
    }

    /// The integer, if it is known before the run.
    pub fn int(&self) -> Option<i64> {
        if let Self::Number(number) = self { number.known_int() } else { None }
    }

    /// The truth value, if it is known before the run.
    pub fn flag(&self) -> Option<bool> {
        if let Self::Attr(AttrValue::Bool(flag)) = self { Some(*flag) } else { None }
    }

    /// The members of a tuple or group that must have `len` of them.
    pub fn parts(self, len: usize) -> Result<Vec<Self>> {
        let parts = if let Self::List(parts) = self { parts.to_vec() } else { vec![self] };
        ensure!(parts.len() == len, "expected {}, but found {}", count(len, "value"), parts.len());
        Ok(parts)
    }

    /// A list that an expression writes out.
    pub fn bounded_list(items: Vec<Self>) -> Result<Self> {
        let list = Self::List(items.into());
        ensure!(list.leaves().nth(MAX_PARTS).is_none(), "a list has more than {MAX_PARTS} parts");
        Ok(list)
    }

    /// This term, and all that is in it if it is a list.
    fn leaves(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            if let Self::List(items) = next {
                pending.extend(items.iter());
            }
            Some(next)
        })
    }

    /// What the numbers in it would like to be, if nothing gives them a dtype.
    pub fn wish(&self) -> Wish {
        let wish = |term: &Self| if let Self::Number(it) = term { Some(it.wish) } else { None };
        self.leaves().filter_map(wish).max().unwrap_or(Wish::Int)
    }

    /// The shape and the elements in `dtype`, if all are known before the run.
    fn literal(&self, dtype: DType) -> Option<(Vec<usize>, Vec<Scalar>)> {
        match self {
            Self::Number(number) => Some((vec![], vec![number.known(dtype)?])),
            Self::Attr(AttrValue::Bool(flag)) => Some((vec![], vec![Scalar::Bool(*flag)])),
            Self::List(rows) => {
                let rows = rows.iter().map(|row| row.literal(dtype)).collect::<Option<Vec<_>>>()?;
                let inner = rows.first().map(|row| row.0.clone()).unwrap_or_default();
                let shape = [&[rows.len()], &inner[..]].concat();
                let are_alike = rows.iter().all(|row| row.0 == inner);
                are_alike.then(|| (shape, rows.into_iter().flat_map(|row| row.1).collect()))
            }
            _ => None,
        }
    }
}

impl Composer<'_> {
    pub(super) fn dtype(&self, value: ValueId) -> Result<DType> {
        let ty = self.graph.ty(value)?;
        let Some(dtype) = ty.dtype() else { bail!("expected a tensor, found {ty}") };
        Ok(dtype)
    }

    /// The dtype of the first tensor in these terms.
    pub(super) fn forced<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Option<DType> {
        terms.into_iter().flat_map(Term::leaves).find_map(|term| match term {
            Term::Tensor(value) | Term::Zero(value) => self.dtype(*value).ok(),
            Term::Attr(AttrValue::Bool(_)) => Some(DType::Bool),
            Term::Attr(AttrValue::Tensor(tensor)) => Some(tensor.dtype()),
            _ => None,
        })
    }

    /// A term as a tensor. It has dtype `wanted` unless it has one of its own.
    pub(super) fn tensor(&mut self, term: &Term, wanted: Option<DType>) -> Result<ValueId> {
        let dtype = self.forced([term]).or(wanted).unwrap_or(term.wish().dtype());
        if let Some((shape, elements)) = term.literal(dtype) {
            return self.constant(tensor_of(dtype, &shape, &elements)?);
        }
        match term {
            Term::Tensor(value) => Ok(*value),
            Term::Number(number) => self.number(number, dtype),
            Term::Dims(dims) => self.cast(*dims, dtype),
            Term::List(rows) => {
                let rows = rows.iter().map(|row| self.tensor(row, Some(dtype)));
                let rows = rows.collect::<Result<Term>>()?;
                self.stock("Pack", [rows])
            }
            Term::Attr(AttrValue::Tensor(tensor)) => self.constant((**tensor).clone()),
            Term::Attr(AttrValue::String(text)) => {
                self.constant(Tensor::scalar(text.clone()).into_dyn())
            }
            Term::Attr(other) => bail!("expected a tensor, found {other}"),
            Term::Zero(like) => self.stock("ZerosLike", [(*like).into()]),
            Term::Nothing => bail!("expected a tensor, found `_` or an attr that is not set"),
        }
    }
}
