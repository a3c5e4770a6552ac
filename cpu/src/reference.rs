//! A plain scalar evaluator of formulas. It defines what the vector code must compute.
//!
//! Each step is computed in `f64` or `i128`, and then rounded or wrapped to its dtype. Values of
//! `f16` and `bf16` keep the precision of `f32` until a cast or an output rounds them.

use crate::axes::{broadcast_strides, collapse, offset};
use crate::elementwise::check;
use crate::memory::expect;
use opsmith_model::body::{Binary, Formula, Instr, Reg, Scalar, Term, Unary};
use opsmith_model::{DType, Error, Result, Tensor, bf16, f16, with_element};

/// The outputs of `formula`, of the given `shape`, for `inputs` that broadcast to it.
pub fn evaluate(formula: &Formula, inputs: &[&Tensor], shape: &[usize]) -> Result<Vec<Tensor>> {
    for (input, dtype) in inputs.iter().zip(check(formula, inputs.len())?) {
        expect(input, dtype.unwrap_or(input.dtype()), input.len())?;
    }
    let strides = inputs.iter().map(|input| broadcast_strides(input.shape(), shape));
    let len = Tensor::checked_len(DType::U8, shape)?;
    let axes = collapse(shape, &strides.collect::<Result<Vec<_>>>()?);
    let mut outputs = vec![Vec::new(); formula.outputs.len()];
    let mut values = Vec::new();
    for position in 0..len {
        values.clear();
        for &Instr { dtype, term } in &formula.instrs {
            values.push(match term {
                Term::Input(input) => {
                    let start = offset(&axes, input, position) as usize * dtype.size();
                    let mut bits = [0; 8];
                    bits[..dtype.size()]
                        .copy_from_slice(&inputs[input].bytes()[start..][..dtype.size()]);
                    Value::from_bits(dtype, u64::from_le_bytes(bits))
                }
                Term::Const(scalar) => Value::from(scalar).cast(dtype),
                _ => apply(dtype, term, |reg| values[reg])?,
            });
        }
        for (bytes, &reg) in outputs.iter_mut().zip(&formula.outputs) {
            let dtype = formula.instrs[reg].dtype;
            bytes.extend(&values[reg].to_bits(dtype).to_le_bytes()[..dtype.size()]);
        }
    }
    let dtypes = formula.outputs.iter().map(|&reg| formula.instrs[reg].dtype);
    dtypes.zip(outputs).map(|(dtype, bytes)| Tensor::from_bytes(dtype, shape, &bytes)).collect()
}

/// The dtype that values of `dtype` are computed in.
pub(crate) fn computed_as(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// One element of any dtype. A `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Value {
    Float(f64),
    Int(i128),
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Float(real) => Self::Float(real.0),
            Scalar::Int(int) => Self::Int(int.into()),
            Scalar::Bool(flag) => Self::Int(flag.into()),
        }
    }
}

impl Value {
    pub fn from_bits(dtype: DType, bits: u64) -> Self {
        match dtype {
            DType::F64 => Self::Float(f64::from_bits(bits)),
            DType::F32 => Self::Float(f32::from_bits(bits as u32).into()),
            DType::F16 => Self::Float(f16::from_bits(bits as u16).into()),
            DType::BF16 => Self::Float(bf16::from_bits(bits as u16).into()),
            _ => Self::Int(with_element!(dtype, int T => (bits as T).into(), _ => bits.into())),
        }
    }

    /// The bits of this value after a cast to `dtype`.
    pub fn to_bits(self, dtype: DType) -> u64 {
        macro_rules! to {
            ($T:ty) => {
                match self {
                    Self::Float(float) => float as $T,
                    Self::Int(int) => int as $T,
                }
            };
        }
        match dtype {
            DType::F64 => to!(f64).to_bits(),
            DType::F32 => to!(f32).to_bits().into(),
            DType::F16 => f16::from_f32(to!(f32)).to_bits().into(),
            DType::BF16 => bf16::from_f32(to!(f32)).to_bits().into(),
            _ => {
                with_element!(dtype, int T => i128::from(to!(T)) as u64, _ => self.is_true().into())
            }
        }
    }

    pub fn cast(self, dtype: DType) -> Self {
        Self::from_bits(dtype, self.to_bits(dtype))
    }

    fn is_true(self) -> bool {
        self != Self::Float(0.0) && self != Self::Int(0)
    }
}

/// The result of a term that has operands.
pub(crate) fn apply<C>(dtype: DType, term: Term<C>, value: impl Fn(Reg) -> Value) -> Result<Value> {
    let exact = match term {
        Term::Input(_) | Term::Const(_) => unreachable!("the term has operands"),
        Term::Cast(x) => return Ok(value(x).cast(dtype)),
        Term::Select(condition, x, y) => value(if value(condition).is_true() { x } else { y }),
        Term::Unary(op, x) => match (op, value(x)) {
            (Unary::Not, x) => Value::Int((!x.is_true()).into()),
            (_, Value::Float(x)) => Value::Float(float_unary(op, x)),
            (Unary::Neg, Value::Int(x)) => Value::Int(-x),
            (Unary::Abs, Value::Int(x)) => Value::Int(x.abs()),
            (_, whole) => whole,
        },
        Term::Binary(op, x, y) => binary(op, dtype, value(x), value(y))?,
    };
    Ok(exact.cast(computed_as(dtype)))
}

fn float_unary(op: Unary, x: f64) -> f64 {
    match op {
        Unary::Not => unreachable!("`!` takes a bool"),
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Round => x.round_ties_even(),
        Unary::Sqrt => x.sqrt(),
        Unary::Exp => libm::exp(x),
        Unary::Expm1 => libm::expm1(x),
        Unary::Log => libm::log(x),
        Unary::Log1p => libm::log1p(x),
        Unary::Tanh => libm::tanh(x),
        Unary::Sigmoid if x < 0.0 => libm::exp(x) / (1.0 + libm::exp(x)),
        Unary::Sigmoid => 1.0 / (1.0 + libm::exp(-x)),
        Unary::Erf => libm::erf(x),
        Unary::Erfc => libm::erfc(x),
        Unary::Sin => libm::sin(x),
        Unary::Cos => libm::cos(x),
        Unary::Tan => libm::tan(x),
        Unary::Asin => libm::asin(x),
        Unary::Acos => libm::acos(x),
        Unary::Atan => libm::atan(x),
        Unary::Sinh => libm::sinh(x),
        Unary::Cosh => libm::cosh(x),
        Unary::Asinh => libm::asinh(x),
        Unary::Acosh => acosh(x),
        Unary::Atanh => libm::atanh(x),
        Unary::Lgamma => libm::lgamma(x),
    }
}

/// `libm`'s gives a number for some large negative arguments.
pub(crate) fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

fn binary(op: Binary, dtype: DType, x: Value, y: Value) -> Result<Value> {
    use Value::{Float, Int};
    let shift = |by: i128| by.clamp(0, 8 * dtype.size() as i128 - 1);
    Ok(match (op, x, y) {
        (Binary::Eq, ..) => Int((x == y).into()),
        (Binary::Ne, ..) => Int((x != y).into()),
        (Binary::Lt, ..) => Int((x < y).into()),
        (Binary::Le, ..) => Int((x <= y).into()),
        (Binary::Gt, ..) => Int((x > y).into()),
        (Binary::Ge, ..) => Int((x >= y).into()),
        (Binary::And, ..) => Int((x.is_true() && y.is_true()).into()),
        (Binary::Or, ..) => Int((x.is_true() || y.is_true()).into()),
        (Binary::Add, Float(x), Float(y)) => Float(x + y),
        (Binary::Sub, Float(x), Float(y)) => Float(x - y),
        (Binary::Mul, Float(x), Float(y)) => Float(x * y),
        (Binary::Div, Float(x), Float(y)) => Float(x / y),
        (Binary::Rem, Float(x), Float(y)) => Float(x % y),
        (Binary::Pow, Float(x), Float(y)) => Float(libm::pow(x, y)),
        (Binary::Atan2, Float(x), Float(y)) => Float(libm::atan2(x, y)),
        (_, Float(x), Float(y)) if x.is_nan() || y.is_nan() => Float(f64::NAN),
        (Binary::Min, Float(x), Float(y)) => Float(std::cmp::min_by(x, y, f64::total_cmp)),
        (Binary::Max, Float(x), Float(y)) => Float(std::cmp::max_by(x, y, f64::total_cmp)),
        (Binary::Add, Int(x), Int(y)) => Int(x + y),
        (Binary::Sub, Int(x), Int(y)) => Int(x - y),
        (Binary::Mul, Int(x), Int(y)) => Int(x.wrapping_mul(y)),
        (Binary::Div, Int(x), Int(y)) => Int(x.checked_div(y).ok_or_else(zero_divisor)?),
        (Binary::Rem, Int(x), Int(y)) => Int(x.checked_rem(y).ok_or_else(zero_divisor)?),
        (Binary::Pow, Int(x), Int(y)) => Int(wrapping_power(x as u64, y)?.into()),
        (Binary::BitAnd, Int(x), Int(y)) => Int(x & y),
        (Binary::BitOr, Int(x), Int(y)) => Int(x | y),
        (Binary::BitXor, Int(x), Int(y)) => Int(x ^ y),
        (Binary::ShiftLeft, Int(x), Int(y)) => Int(x << shift(y)),
        (Binary::ShiftRight, Int(x), Int(y)) => Int(x >> shift(y)),
        (Binary::Min, Int(x), Int(y)) => Int(x.min(y)),
        (Binary::Max, Int(x), Int(y)) => Int(x.max(y)),
        _ => unreachable!("the operands have one dtype"),
    })
}

pub(crate) fn zero_divisor() -> Error {
    Error::invalid("integer division by zero")
}

/// The low 64 bits of a power, which are right for a signed base too.
pub(crate) fn wrapping_power(mut base: u64, exponent: i128) -> Result<u64> {
    let negative = |_| Error::invalid("an integer cannot be raised to a negative power");
    let mut exponent = u64::try_from(exponent).map_err(negative)?;
    let mut power = 1u64;
    while exponent > 0 {
        if exponent % 2 == 1 {
            power = power.wrapping_mul(base);
        }
        (base, exponent) = (base.wrapping_mul(base), exponent / 2);
    }
    Ok(power)
}
