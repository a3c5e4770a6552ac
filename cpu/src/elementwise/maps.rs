//! The operations that take a loop of their own: casts, those that can fail, and rare functions.

use crate::reference::{acosh, wrapping_power, zero_divisor};
use crate::simd::{dispatch, load_partial, store_partial};
use crate::{Level, math};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use half::slice::HalfFloatSliceExt;
use opsmith_model::body::{Binary, Unary};
use opsmith_model::{DType, Result, bf16, f16, with_element};

/// Fills an output from as many elements of one or two operands. A lone operand is given twice.
pub type Map = fn(Level, [&[u8]; 2], &mut [u8]) -> Result<()>;

/// A [`Map`] that applies a scalar function.
macro_rules! scalar {
    (|$x:ident: $T:ty| $result:expr) => {
        scalar!(|$x: $T, _y| Ok($result))
    };
    (|$x:ident: $T:ty, $y:ident| $result:expr) => {
        |_, operands, output| try_zip(operands, output, |$x: $T, $y: $T| $result)
    };
}

/// A [`Map`] that applies a function of vectors of `f32`. The function gives NaN for arguments that
/// it does not cover, and a scalar function then computes those.
macro_rules! vector {
    (|$x:ident, $y:ident| $fast:expr, $exact:expr) => {
        |level, operands, output| {
            let ([xs, ys], output) = (operands.map(cast_slice::<u8, f32>), cast_slice_mut(output));
            let covered = dispatch!(level, simd => {
                let one = ones(simd);
                let mut covered = true;
                for start in (0..output.len()).step_by(one.as_slice().len()) {
                    let ($x, $y) = (load_partial(&xs[start..], one), load_partial(&ys[start..], one));
                    let result = $fast;
                    covered &= result.is_nan().all_false();
                    store_partial(result, &mut output[start..]);
                }
                covered
            });
            if !covered {
                let lanes = output.iter_mut().zip(xs).zip(ys);
                for ((result, &$x), &$y) in lanes.filter(|((result, _), _)| result.is_nan()) {
                    *result = $exact;
                }
            }
            Ok(())
        }
    };
}

/// A [`Map`] whose loop the compiler vectorizes.
macro_rules! convert {
    (|$x:ident: $T:ty| $result:expr) => {
        |level, [input, _], output| {
            dispatch!(level, _simd => {
                for (slot, &$x) in cast_slice_mut(output).iter_mut().zip(cast_slice::<u8, $T>(input)) {
                    *slot = $result;
                }
            });
            Ok(())
        }
    };
}

/// Like `convert`, for two operands of the result's type.
macro_rules! combine {
    (|$x:ident: $T:ty, $y:ident| $result:expr) => {
        |level, operands, output| {
            dispatch!(level, _simd => try_zip(operands, output, |$x: $T, $y: $T| Ok($result)))
        }
    };
}

#[inline(always)]
fn ones<S: Simd>(simd: S) -> S::f32s {
    S::f32s::splat(simd, 1.0)
}

#[inline(always)]
fn truncate<S: Simd>(simd: S, from: &[f32], to: &mut [i32]) {
    for (from, to) in from.chunks(S::f32s::LEN).zip(to.chunks_mut(S::f32s::LEN)) {
        store_partial(load_partial(from, ones(simd)).to_int_precise::<S::i32s>(), to);
    }
}

#[inline(always)]
fn try_zip<T: Pod>(
    operands: [&[u8]; 2],
    output: &mut [u8],
    function: impl Fn(T, T) -> Result<T>,
) -> Result<()> {
    let [xs, ys] = operands.map(cast_slice::<u8, T>);
    for ((slot, &x), &y) in cast_slice_mut(output).iter_mut().zip(xs).zip(ys) {
        *slot = function(x, y)?;
    }
    Ok(())
}

/// The loop for a primitive, unless chains have it.
pub fn unary(op: Unary, dtype: DType) -> Option<Map> {
    Some(match (op, dtype) {
        (Unary::Sin, DType::F32) => vector!(|x, _y| math::sin(x.token(), x), libm::sinf(x)),
        (Unary::Cos, DType::F32) => vector!(|x, _y| math::cos(x.token(), x), libm::cosf(x)),
        (Unary::Sin, DType::F64) => scalar!(|x: f64| libm::sin(x)),
        (Unary::Cos, DType::F64) => scalar!(|x: f64| libm::cos(x)),
        (Unary::Erf, DType::F64) => scalar!(|x: f64| libm::erf(x)),
        (Unary::Erfc, DType::F64) => scalar!(|x: f64| libm::erfc(x)),
        (Unary::Tan, DType::F32) => {
            vector!(|x, _y| math::tan(x.token(), x), libm::tan(x.into()) as f32)
        }
        (Unary::Asin, DType::F32) => vector!(|x, _y| math::asin(x.token(), x), libm::asinf(x)),
        (Unary::Acos, DType::F32) => vector!(|x, _y| math::acos(x.token(), x), libm::acosf(x)),
        // Lowering leaves only the `f64` forms of the rest.
        (Unary::Tan, _) => scalar!(|x: f64| libm::tan(x)),
        (Unary::Asin, _) => scalar!(|x: f64| libm::asin(x)),
        (Unary::Acos, _) => scalar!(|x: f64| libm::acos(x)),
        (Unary::Atan, _) => scalar!(|x: f64| libm::atan(x)),
        (Unary::Sinh, _) => scalar!(|x: f64| libm::sinh(x)),
        (Unary::Cosh, _) => scalar!(|x: f64| libm::cosh(x)),
        (Unary::Asinh, _) => scalar!(|x: f64| libm::asinh(x)),
        (Unary::Acosh, _) => scalar!(|x: f64| acosh(x)),
        (Unary::Atanh, _) => scalar!(|x: f64| libm::atanh(x)),
        (Unary::Lgamma, DType::F64) => scalar!(|x: f64| libm::lgamma(x)),
        _ => return None,
    })
}

/// The loop for a primitive, unless chains have it.
pub fn binary(op: Binary, dtype: DType) -> Option<Map> {
    Some(match (op, dtype) {
        (Binary::Pow, DType::F32) => vector!(|x, y| math::pow(x.token(), x, y), libm::powf(x, y)),
        (Binary::Pow, DType::F64) => scalar!(|x: f64, y| Ok(libm::pow(x, y))),
        (Binary::Atan2, DType::F32) => {
            vector!(|y, x| math::atan2(x.token(), y, x), libm::atan2f(y, x))
        }
        (Binary::Atan2, DType::F64) => scalar!(|y: f64, x| Ok(libm::atan2(y, x))),
        (Binary::Rem, DType::F32) => scalar!(|x: f32, y| Ok(x % y)),
        (Binary::Rem, DType::F64) => scalar!(|x: f64, y| Ok(x % y)),
        _ => with_element!(dtype, int T => match op {
            Binary::Div => scalar!(|x: T, y| divisor(y).map(|y| x.wrapping_div(y))),
            Binary::Rem => scalar!(|x: T, y| divisor(y).map(|y| x.wrapping_rem(y))),
            Binary::Pow => scalar!(|x: T, y| Ok(wrapping_power(i128::from(x) as u64, y.into())? as T)),
            Binary::BitAnd => scalar!(|x: T, y| Ok(x & y)),
            Binary::BitOr => scalar!(|x: T, y| Ok(x | y)),
            Binary::BitXor => scalar!(|x: T, y| Ok(x ^ y)),
            Binary::ShiftLeft => combine!(|x: T, y| x << y.clamp(0, T::BITS as T - 1)),
            Binary::ShiftRight => combine!(|x: T, y| x >> y.clamp(0, T::BITS as T - 1)),
            _ => return None,
        }, _ => return None),
    })
}

fn divisor<T: Default + PartialEq>(y: T) -> Result<T> {
    if y == T::default() { Err(zero_divisor()) } else { Ok(y) }
}

/// The loop for one of the casts that lowering leaves.
#[allow(clippy::unnecessary_cast)]
pub fn cast(from: DType, to: DType) -> Map {
    /// Evaluates an expression with a type name bound to an integer type, `f32` or `f64`.
    macro_rules! with_number {
        ($dtype:expr, $T:ident => $map:expr) => {
            with_element!(@ $dtype, [F32: f32, F64: f64,] $T => $map, _ => {
                unreachable!("lowering leaves no cast from {from} to {to}")
            })
        };
    }
    match (from, to) {
        (DType::F16, _) => |_, [input, _], output| {
            cast_slice::<u8, f16>(input).convert_to_f32_slice(cast_slice_mut(output));
            Ok(())
        },
        (_, DType::F16) => |_, [input, _], output| {
            cast_slice_mut::<u8, f16>(output).convert_from_f32_slice(cast_slice(input));
            Ok(())
        },
        (DType::BF16, _) => convert!(|x: u16| u32::from(x) << 16),
        (_, DType::BF16) => convert!(|x: f32| bf16::from_f32(x)),
        (DType::Bool, _) => with_number!(to, T => convert!(|x: u8| x as T)),
        (_, DType::Bool) => with_number!(from, T => convert!(|x: T| u8::from(x != 0 as T))),
        (_, DType::F32) => with_number!(from, T => convert!(|x: T| x as f32)),
        (_, DType::F64) => with_number!(from, T => convert!(|x: T| x as f64)),
        // The compiler does not vectorize a cast that saturates, and this one is common.
        (DType::F32, DType::I32) => |level, [input, _], output| {
            dispatch!(level, simd => truncate(simd, cast_slice(input), cast_slice_mut(output)));
            Ok(())
        },
        (DType::F32, _) => with_number!(to, T => convert!(|x: f32| x as T)),
        (DType::F64, _) => with_number!(to, T => convert!(|x: f64| x as T)),
        (DType::I64, _) => with_number!(to, T => convert!(|x: i64| x as T)),
        _ => with_number!(from, T => convert!(|x: T| x as i64)),
    }
}
