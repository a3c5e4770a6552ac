//! Elementary functions of vectors. `docs/accuracy.md` gives their error bounds.
//!
//! No function branches on a value, so each lane gets the same result. Each takes several vectors
//! through its steps side by side: one alone would leave the processor waiting on every step.

mod angles;
mod constants;
mod floats;

pub use angles::{acos, asin, atan2, tan};
pub use constants::Real;
pub use floats::{Floats, maximum, minimum};

use constants::{ERF, ERFC, PI, SIN};
use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, LOG2_E};

/// The number of vectors that is best given to a function at once.
pub const GROUP: usize = 4;

/// Past this, `exp(-x)` is lost when added to 1, even in `f64`.
const SATURATED: f64 = 40.0;

/// Evaluates an expression for each position in arrays of `N` vectors, with the name of each array
/// bound to its vector there.
macro_rules! each {
    (|$first:ident $(, $other:ident)*| $result:expr) => {{
        let mut results = $first;
        for at in 0..N {
            let ($first, $($other,)*) = ($first[at], $($other[at],)*);
            results[at] = $result;
        }
        results
    }};
}

#[inline(always)]
fn polynomial<S: Simd, V: Floats<S>, const N: usize>(x: [V; N], coefficients: &[f64]) -> [V; N] {
    let (&highest, lower) = coefficients.split_last().expect("there are coefficients");
    let mut sum = [x[0].all(highest); N];
    for &coefficient in lower.iter().rev() {
        sum = each!(|sum, x| sum.mul_add(x, x.all(coefficient)));
    }
    sum
}

/// Adding this rounds a small number to a whole one, which the sum has in its low bits.
#[inline(always)]
fn rounder<T: Real>() -> f64 {
    1.5 * (1u64 << T::FRACTION_BITS) as f64
}

/// `2ⁿ` for whole `n`, if that is a normal number.
#[inline(always)]
fn power_of_two<S: Simd, V: Floats<S>>(n: V) -> V {
    let biased = n + n.all(rounder::<V::Element>() + V::Element::EXPONENT_BIAS);
    V::from_bits(biased.to_bits() << V::Element::FRACTION_BITS)
}

/// `x * factor`, rounded to a whole number.
#[inline(always)]
fn round_product<S: Simd, V: Floats<S>>(x: V, factor: f64) -> V {
    let rounder = x.all(rounder::<V::Element>());
    x.mul_add(x.all(factor), rounder) - rounder
}

/// `x * 2ⁿ` for whole `n`, rounded once.
#[inline(always)]
fn scale<S: Simd, V: Floats<S>>(x: V, n: V) -> V {
    #[cfg(target_arch = "x86_64")]
    if let Some(scaled) = crate::simd::x86::scale(x, n) {
        return scaled;
    }
    let half = round_product(n, 0.5);
    x * power_of_two(half) * power_of_two(n - half)
}

/// `x - n ln 2`
#[inline(always)]
fn minus_ln_2<S: Simd, V: Floats<S>>(x: V, n: V) -> V {
    let [high, low] = V::Element::LN_2;
    n.mul_add(x.all(-low), n.mul_add(x.all(-high), x))
}

/// `exp(r)` for `|r| ≤ ln(2) / 2`.
#[inline(always)]
fn exp_reduced<S: Simd, V: Floats<S>, const N: usize>(r: [V; N]) -> [V; N] {
    let sum = polynomial(r, V::Element::EXP);
    each!(|sum, r| sum.mul_add(r, r.all(1.0)).mul_add(r, r.all(1.0)))
}

/// `exp(x)` where `x` is known not to be far above 0.
#[inline(always)]
pub fn exp_bounded<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let x = each!(|x| x.at_least(V::Element::EXP_RANGE[0]));
    let n = each!(|x| round_product(x, LOG2_E));
    let reduced = exp_reduced(each!(|x, n| minus_ln_2(x, n)));
    each!(|reduced, n| scale(reduced, n))
}

#[inline(always)]
pub fn exp<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    exp_bounded(each!(|x| x.at_most(V::Element::EXP_RANGE[1])))
}

/// `(exp(x) - 1) / 2^halvings`, where the power of two nearest `exp(x)`, so divided, is normal.
///
/// A function that levels off as `|x|` grows is no less exact if it takes ln 2 as one `ROUGH` number.
#[inline(always)]
fn expm1_bounded<S: Simd, V: Floats<S>, const N: usize, const ROUGH: bool>(
    x: [V; N],
    halvings: u8,
) -> [V; N] {
    let bias = x[0].all(rounder::<V::Element>() + V::Element::EXPONENT_BIAS - f64::from(halvings));
    let biased = each!(|x| x.mul_add(x.all(LOG2_E), bias));
    let r = each!(|x, biased| match ROUGH {
        true => (biased - bias).mul_add(x.all(-LN_2), x),
        false => minus_ln_2(x, biased - bias),
    });
    let sum = polynomial(r, V::Element::EXP);
    each!(|sum, r, biased| {
        let power = V::from_bits(biased.to_bits() << V::Element::FRACTION_BITS);
        power.mul_add(sum.mul_add(r * r, r), power - r.all(1.0 / f64::from(1 << halvings)))
    })
}

#[inline(always)]
pub fn expm1<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let half = expm1_bounded::<S, V, N, false>(
        each!(|x| x.at_least(-SATURATED).at_most(V::Element::EXP_RANGE[1])),
        1,
    );
    // Halving would round a subnormal number.
    each!(|x, half| x.abs().simd_lt(x.all(1e-20)).select(x, half + half))
}

#[inline(always)]
pub fn tanh<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let grown = expm1_bounded::<S, V, N, true>(each!(|x| (x + x).abs().at_most(SATURATED)), 0);
    each!(|x, grown| (grown / (grown + x.all(2.0))).copysign(x))
}

#[inline(always)]
pub fn sigmoid<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let (small, one) = (exp_bounded(each!(|x| -x.abs())), x[0].all(1.0));
    each!(|x, small| x.simd_lt(x.all(0.0)).select(small, one) / (one + small))
}

/// `ln(x / 2^shift) + correction` for a normal `x`, and the right value where `x` is not positive or
/// not finite.
#[inline(always)]
fn log_adjusted<S: Simd, V: Floats<S>, const N: usize>(
    x: [V; N],
    shift: [V; N],
    correction: [V; N],
) -> [V; N] {
    let (bits, rounder) = (V::Element::FRACTION_BITS, x[0].all(rounder::<V::Element>()));
    let (zero, one, infinity) = (x[0].all(0.0), x[0].all(1.0), x[0].all(f64::INFINITY));
    // x = 2ⁿ (1 + f), with 1 + f between √½ and √2.
    let carry = one.to_bits() - one.all(FRAC_1_SQRT_2).to_bits();
    let exponent = each!(|x| V::from_bits((x.to_bits() + carry) >> bits));
    let f = each!(|x, exponent| V::from_bits(
        x.to_bits() - (exponent.to_bits() << bits) + one.to_bits()
    ) - one);
    let n = each!(|exponent, shift| {
        let biased = V::from_bits(rounder.to_bits() + exponent.to_bits());
        biased - (rounder + one.all(V::Element::EXPONENT_BIAS) + shift)
    });

    // ln(1 + f) = 2 atanh(s), and 2s = f - sf.
    let s = each!(|f| f / (f + f.all(2.0)));
    let sum = polynomial(each!(|s| s * s), V::Element::LOG);
    let [high, low] = V::Element::LN_2;
    let rest = each!(|sum, s, f, n, correction| s
        .mul_add(sum.mul_sub(s * s, f), n.mul_add(n.all(low), correction)));
    let log = each!(|n, f, rest| n.mul_add(n.all(high), f + rest));
    each!(|x, log| {
        let not_positive = x.simd_eq(zero).select(-infinity, x.all(f64::NAN));
        x.simd_gt(zero).select(x.simd_eq(infinity).select(x, log), not_positive)
    })
}

#[inline(always)]
pub fn log<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let (least, zero) = (x[0].all(V::Element::SMALLEST_NORMAL), x[0].all(0.0));
    let normal = each!(|x| x.simd_lt(least).select(x * x.all((1u64 << 60) as f64), x));
    log_adjusted(normal, each!(|x| x.simd_lt(least).select(x.all(60.0), zero)), [zero; N])
}

#[inline(always)]
pub fn log1p<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let one = x[0].all(1.0);
    let sum = each!(|x| x + one);
    let log = log_adjusted(sum, [one.all(0.0); N], each!(|x, sum| (x - (sum - one)) / sum));
    each!(|x, sum, log| sum.simd_eq(one).select(x, log))
}

/// For `f32` only.
#[inline(always)]
pub fn erf<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let a = each!(|x| x.abs().at_most(4.0));
    let sum = polynomial(a, ERF);
    let negated = expm1_bounded::<S, V, N, true>(each!(|a, sum| a * sum), 0);
    each!(|negated, x| negated.copysign(x))
}

/// For `f32` only.
#[inline(always)]
pub fn erfc<S: Simd, V: Floats<S>, const N: usize>(x: [V; N]) -> [V; N] {
    let (a, two) = (each!(|x| x.abs().at_most(10.1)), x[0].all(2.0));
    let inverse = each!(|a| (a + two).recip());
    let n = each!(|a| round_product(a * a, -LOG2_E));
    // Rounding a² on its own would cost up to 64 ulp.
    let [high, low] = V::Element::LN_2;
    let r = each!(|a, n| n.mul_add(a.all(-low), (-a).mul_add_precise(a, n * a.all(-high))));
    let sum = polynomial(each!(|a, inverse| a * inverse), ERFC);
    let (ratio, gauss) = (each!(|sum, inverse| sum * inverse), exp_reduced(r));
    let tail = each!(|ratio, gauss, n| scale(ratio * gauss, n));
    each!(|x, tail| x.simd_lt(x.all(0.0)).select(two - tail, tail))
}

/// `sin(x + turn π)` for vectors of `f64`, to the precision of `f32`; NaN past a million.
#[inline(always)]
fn sine<S: Simd, V: Floats<S>, const N: usize>(x: [V; N], turn: f64) -> [V; N] {
    let (rounder, turn) = (x[0].all(rounder::<f64>()), x[0].all(turn));
    let rounded = each!(|x| x.mul_add(x.all(FRAC_1_PI), turn) + rounder);
    let n = each!(|rounded| rounded - rounder - turn);
    let r = each!(|x, n| n.mul_add(x.all(-PI[1]), n.mul_add(x.all(-PI[0]), x)));
    let sum = polynomial(each!(|r| r * r), SIN);
    each!(|x, r, sum, rounded| {
        let signed = V::from_bits((r * sum).to_bits() ^ (rounded.to_bits() << 63));
        x.abs().simd_lt(x.all(1e6)).select(signed, x.all(f64::NAN))
    })
}

/// NaN for arguments past a million.
#[inline(always)]
pub fn sin<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    let [low, high]: [S::f64s; 2] = sine(x.widen().into(), 0.0);
    low.narrow(high)
}

/// NaN for arguments past a million.
#[inline(always)]
pub fn cos<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    let [low, high]: [S::f64s; 2] = sine(x.widen().into(), 0.5);
    low.narrow(high)
}

/// NaN for a negative base, and where `y ln x` is undefined.
#[inline(always)]
pub fn pow<S: Simd>(_: S, x: S::f32s, y: S::f32s) -> S::f32s {
    let (x, y) = (x.is_sign_negative().select(x.all(f64::NAN), x).widen(), y.widen());
    let [low, high]: [S::f64s; 2] = log(x.into());
    let [low, high] = exp([y.0 * low, y.1 * high]);
    low.narrow(high)
}
