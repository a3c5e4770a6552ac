//! Numbers that have no dtype yet.
//!
//! In `x * (1 / n)`, it is the dtype of `x` that says how to divide. So such a number stays a tree
//! until it meets a tensor.

use super::Composer;
use super::term::MAX_PARTS;
use crate::ValueId;
use opsmith_model::body::{Binary, Scalar, Unary};
use opsmith_model::{DType, Error, Real, Result, Tensor, bail, bf16, ensure, f16, with_element};
use std::rc::Rc;

/// The dtype that a number has if it meets none. The later one wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wish {
    Int,
    /// A literal with a point, or the result of a function of floats.
    Real,
    Float,
    Double,
}

impl Wish {
    pub fn dtype(self) -> DType {
        match self {
            Self::Int => DType::I32,
            Self::Float => DType::F32,
            Self::Real | Self::Double => DType::F64,
        }
    }
}

pub(super) struct Number {
    form: Form,
    pub wish: Wish,
    parts: usize,
}

pub(super) enum Form {
    Int(i64),
    Real(f64),
    /// An `i32` tensor, such as a dimension that only the run knows.
    Counted(ValueId),
    Unary(Unary, Rc<Number>),
    Binary(Binary, Rc<Number>, Rc<Number>),
    Select(ValueId, Rc<Number>, Rc<Number>),
}

impl Number {
    pub fn int(int: i64) -> Self {
        Self { form: Form::Int(int), wish: Wish::Int, parts: 1 }
    }

    pub fn real(real: f64, wish: Wish) -> Self {
        Self { form: Form::Real(real), wish, parts: 1 }
    }

    pub fn new(form: Form) -> Result<Self> {
        let (wish, inner) = match &form {
            Form::Int(_) | Form::Counted(_) => (Wish::Int, 0),
            Form::Real(_) => (Wish::Real, 0),
            Form::Unary(function, a) if function.needs_float() => (a.wish.max(Wish::Real), a.parts),
            Form::Unary(_, a) => (a.wish, a.parts),
            Form::Binary(_, a, b) | Form::Select(_, a, b) => {
                (a.wish.max(b.wish), a.parts + b.parts)
            }
        };
        ensure!(
            inner < MAX_PARTS,
            "a number has over {MAX_PARTS} parts; give some a dtype with `as`"
        );
        Ok(Self { form, wish, parts: inner + 1 })
    }

    /// The value in `dtype`, if plain arithmetic gives it before the run.
    pub fn known(&self, dtype: DType) -> Option<Scalar> {
        match dtype.is_float() {
            true => self.known_real().map(|real| Scalar::Float(Real(real))),
            false => self.known_int().map(Scalar::Int),
        }
    }

    pub fn known_int(&self) -> Option<i64> {
        match &self.form {
            Form::Int(int) => Some(*int),
            Form::Real(real) => Some(*real as i64).filter(|&int| int as f64 == *real),
            Form::Unary(Unary::Neg, a) => a.known_int()?.checked_neg(),
            Form::Unary(Unary::Abs, a) => a.known_int()?.checked_abs(),
            Form::Binary(function, a, b) => {
                let (a, b) = (a.known_int()?, b.known_int()?);
                match function {
                    Binary::Add => a.checked_add(b),
                    Binary::Sub => a.checked_sub(b),
                    Binary::Mul => a.checked_mul(b),
                    Binary::Div => a.checked_div(b),
                    Binary::Rem => a.checked_rem(b),
                    Binary::Min => Some(a.min(b)),
                    Binary::Max => Some(a.max(b)),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn known_real(&self) -> Option<f64> {
        Some(match &self.form {
            Form::Int(int) => *int as f64,
            Form::Real(real) => *real,
            Form::Unary(Unary::Neg, a) => -a.known_real()?,
            Form::Unary(Unary::Sqrt, a) => a.known_real()?.sqrt(),
            Form::Binary(function, a, b) => {
                let (a, b) = (a.known_real()?, b.known_real()?);
                match function {
                    Binary::Add => a + b,
                    Binary::Sub => a - b,
                    Binary::Mul => a * b,
                    Binary::Div => a / b,
                    Binary::Max if a >= b => a,
                    Binary::Max if a < b => b,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The outcome of a comparison, if it is known before the run.
    pub fn compare(&self, function: Binary, other: &Self) -> Option<bool> {
        let order = match self.wish.max(other.wish) {
            Wish::Int => self.known_int()?.partial_cmp(&other.known_int()?),
            Wish::Float => (self.known_real()? as f32).partial_cmp(&(other.known_real()? as f32)),
            _ => self.known_real()?.partial_cmp(&other.known_real()?),
        };
        let Some(order) = order else { return Some(function == Binary::Ne) };
        Some(match function {
            Binary::Eq => order.is_eq(),
            Binary::Ne => order.is_ne(),
            Binary::Lt => order.is_lt(),
            Binary::Le => order.is_le(),
            Binary::Gt => order.is_gt(),
            _ => order.is_ge(),
        })
    }
}

impl Composer<'_> {
    /// Computes a number in `dtype`.
    pub(super) fn number(&mut self, number: &Number, dtype: DType) -> Result<ValueId> {
        if let Some(known) = number.known(dtype) {
            return self.constant(tensor_of(dtype, &[], &[known])?);
        }
        match &number.form {
            Form::Counted(value) => self.cast(*value, dtype),
            Form::Unary(function, a) => {
                let a = self.number(a, dtype)?;
                self.unary(*function, a)
            }
            Form::Binary(function, a, b) => {
                let (a, b) = (self.number(a, dtype)?, self.number(b, dtype)?);
                self.binary(*function, a, b)
            }
            Form::Select(condition, yes, no) => {
                let (yes, no) = (self.number(yes, dtype)?, self.number(no, dtype)?);
                self.select(*condition, yes, no)
            }
            Form::Int(_) | Form::Real(_) => bail!("a fraction needs a float, not {dtype}"),
        }
    }
}

/// A tensor of scalars that must fit `dtype`.
pub(super) fn tensor_of(dtype: DType, shape: &[usize], elements: &[Scalar]) -> Result<Tensor> {
    let real = |scalar: &Scalar| match *scalar {
        Scalar::Float(real) => real.0,
        Scalar::Int(int) => int as f64,
        Scalar::Bool(flag) => flag.into(),
    };
    let reals = elements.iter().map(real);
    let tensor = match dtype {
        DType::F64 => Tensor::vector(Vec::from_iter(reals)).into_dyn(),
        DType::F32 => Tensor::vector(Vec::from_iter(reals.map(|it| it as f32))).into_dyn(),
        DType::F16 => Tensor::vector(Vec::from_iter(reals.map(f16::from_f64))).into_dyn(),
        DType::BF16 => Tensor::vector(Vec::from_iter(reals.map(bf16::from_f64))).into_dyn(),
        DType::Bool => Tensor::vector(Vec::from_iter(reals.map(|it| it != 0.))).into_dyn(),
        _ => with_element!(dtype, int T => {
            let narrowed = elements.iter().map(|scalar| {
                let int = if let Scalar::Int(int) = *scalar { int } else { real(scalar) as i64 };
                T::try_from(i128::from(int))
                    .map_err(|_| Error::invalid(format_args!("{int} does not fit in {dtype}")))
            });
            Tensor::vector(narrowed.collect::<Result<Vec<_>>>()?).into_dyn()
        }, _ => return Err(Error::not_implemented(format_args!("a literal in {dtype}")))),
    };
    tensor.reshaped(shape)
}
