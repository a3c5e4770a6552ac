//! Arithmetic on integers that may be unknown, and on vectors of them.

use super::Value;
use crate::{DType, Dim, Error, Fact, Infix, Result, Shape, bail, ensure};

fn overflow() -> Error {
    Error::invalid("a size overflows")
}

/// Division rounds down, and a remainder has the sign of the divisor.
pub(super) fn calculate(operator: Infix, a: Dim, b: Dim) -> Result<Dim> {
    let divides = matches!(operator, Infix::Div | Infix::Rem);
    ensure!(!divides || b != Some(0), "a size is divided by zero");
    let (Some(a), Some(b)) = (a.map(i128::from), b.map(i128::from)) else {
        return Ok((operator == Infix::Mul && a.or(b) == Some(0)).then_some(0));
    };
    let quotient = || (a * b.signum()).div_euclid(b.abs());
    let result = match operator {
        Infix::Add => a + b,
        Infix::Sub => a - b,
        Infix::Mul => a * b,
        Infix::Div => quotient(),
        _ => a - b * quotient(),
    };
    result.try_into().map(Some).map_err(|_| overflow())
}

/// Combines two integers, or two vectors element by element. A single element serves for all.
pub(super) fn each<'a>(
    a: &Value<'a>,
    b: &Value<'a>,
    combine: impl Fn(Dim, Dim) -> Result<Dim>,
) -> Result<Value<'a>> {
    if let (Value::Int(a), Value::Int(b)) = (a, b) {
        return combine(Some(*a), Some(*b)).map(Value::from);
    }
    let (left, right) = (a.dims(), b.dims());
    let combined: Result<Shape> = match left.dims().zip(right.dims()) {
        None => return Ok(Value::Unknown),
        Some((&[a], all)) => all.iter().map(|&b| combine(a, b)).collect(),
        Some((all, &[b])) => all.iter().map(|&a| combine(a, b)).collect(),
        Some((a, b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect()
        }
        _ => bail!("{left} and {right} differ in length"),
    };
    combined.map(Value::Dims)
}

pub(super) fn sum(ints: &Shape) -> Result<Dim> {
    let ints = ints.dims().unwrap_or(&[None]);
    ints.iter().try_fold(Some(0), |sum, &int| calculate(Infix::Add, sum, int))
}

/// A vector of `len` elements, if that is few enough to follow.
pub(super) fn vector(len: Dim, element: impl Fn(i64) -> Dim) -> Shape {
    let len = len.filter(|len| (0..=Fact::MAX_INTS as i64).contains(len));
    len.map(|len| (0..len).map(element).collect()).unwrap_or_default()
}

/// How many places a window that covers `span` elements takes along an axis.
pub(super) fn windows(size: Dim, span: Dim, stride: Dim, padding: &Value<'_>) -> Result<Dim> {
    ensure!(stride.is_none_or(|stride| stride > 0), "a stride must be positive");
    let span = match padding {
        Value::Text(padding) if *padding == "SAME" => Some(1),
        Value::Text(padding) if *padding == "VALID" => span,
        _ => None,
    };
    let moves = calculate(Infix::Div, calculate(Infix::Sub, size, span)?, stride)?;
    calculate(Infix::Add, moves, Some(1))
}

/// How many numbers lie between the scalars `start` and `limit`, in steps of `delta`.
pub(super) fn steps(bounds: [Option<&Fact>; 3]) -> Result<Dim> {
    let [Some(start), Some(limit), Some(delta)] = bounds.map(|it| it.and_then(|it| it.real)) else {
        let [start, limit, delta] = bounds.map(|it| *it?.ints.as_ref()?.first()?);
        let (Some(start), Some(limit), Some(delta)) = (start, limit, delta) else {
            return Ok(None);
        };
        let approaches = (delta > 0 && start <= limit) || (delta < 0 && start >= limit);
        ensure!(approaches, "steps of {delta} do not lead from {start} to {limit}");
        let steps = limit.abs_diff(start).div_ceil(delta.unsigned_abs());
        return steps.try_into().map(Some).map_err(|_| overflow());
    };
    // The count depends on the rounding, so it is computed in the operands' own precision.
    let steps = match bounds[0].and_then(|it| it.ty.dtype()) {
        Some(DType::F32) => f64::from((limit.0 as f32 - start.0 as f32) / delta.0 as f32),
        _ => (limit.0 - start.0) / delta.0,
    };
    ensure!(
        (0.0..i64::MAX as f64).contains(&steps),
        "steps of {delta} do not lead from {start} to {limit}"
    );
    Ok(Some(steps.ceil() as i64))
}
