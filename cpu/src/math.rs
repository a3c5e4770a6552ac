//! Elementary functions of vectors. `docs/accuracy.md` gives their error bounds.
//!
//! No function branches on a value, so each lane gets the same result. Polynomials list their
//! coefficients from the constant term up. Each is the minimax fit, by Remez exchange, that its
//! comment describes, weighted for the relative error of the final result.

use crate::simd::Lane;
use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

/// `f32` or `f64`, with the constants that depend on the precision.
pub trait Real: Lane + SimdFloatElement {
    const IS_SINGLE: bool;
    /// The stored bits of the significand.
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: f64;
    const SMALLEST_NORMAL: f64;
    /// Outside this range `exp` is 0 or infinite.
    const EXP_RANGE: [f64; 2];
    /// `ln 2` as a sum. The first part is short enough that its product with an exponent is exact.
    const LN_2: [f64; 2];
    /// `(exp(r) - 1 - r) / r²` for `|r| ≤ ln(2) / 2`.
    const EXP: &[f64];
    /// `(2 atanh(s) / s - 2) / s²` in `s²`, for `|s| ≤ 3 - 2√2`.
    const LOG: &[f64];

    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const IS_SINGLE: bool = true;
    const FRACTION_BITS: u32 = 23;
    const EXPONENT_BIAS: f64 = 127.0;
    const SMALLEST_NORMAL: f64 = Self::MIN_POSITIVE as f64;
    const EXP_RANGE: [f64; 2] = [-104.0, 89.0];
    const LN_2: [f64; 2] = [0.693115234375, 3.1946184945309415e-5];
    const EXP: &[f64] = &[0.49999997, 0.16666543, 0.041667197, 0.008366568, 0.0013882775];
    const LOG: &[f64] = &[0.66666776, 0.39977568, 0.2987146];

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as Self
    }
}

#[rustfmt::skip]
impl Real for f64 {
    const IS_SINGLE: bool = false;
    const FRACTION_BITS: u32 = 52;
    const EXPONENT_BIAS: f64 = 1023.0;
    const SMALLEST_NORMAL: f64 = Self::MIN_POSITIVE;
    const EXP_RANGE: [f64; 2] = [-746.0, 710.0];
    const LN_2: [f64; 2] = [0.6931471805582987, 1.6465949582897082e-12];
    const EXP: &[f64] = &[
        0.5000000000000006, 0.16666666666666588, 0.041666666666576535, 0.008333333333389523,
        0.0013888888931683013, 0.0001984126971922562, 2.4801505092872968e-5, 2.755740712870947e-6,
        2.762612174317349e-7, 2.5053993736061207e-8,
    ];
    const LOG: &[f64] = &[
        0.6666666666666735, 0.399999999994111, 0.28571428743260335, 0.22222198476251231,
        0.18183569725124826, 0.15313903641168627, 0.14797503594145237,
    ];

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// `ln(erfc(a)) / a` for `0 ≤ a ≤ 4`, in `f32`.
#[rustfmt::skip]
#[allow(clippy::approx_constant)]
const ERF: &[f64] = &[
    -1.1283792, -0.63661516, -0.10282906, 0.019378245, -0.0003039929, -0.0011684205, 0.00034763085,
    -3.570112e-5,
];

/// `erfc(a) exp(a²) (a + 2)` in `a / (a + 2)`, for `0 ≤ a ≤ 10.1`, in `f32`.
#[rustfmt::skip]
const ERFC: &[f64] = &[
    2.0, -2.5135114, 0.9727559, 0.42633092, -0.21793617, -0.11303622, -0.16574945, 0.22179489,
    -0.020776248, -0.025748357,
];

/// `sin(r) / r` in `r²`, for `|r| ≤ π / 2`, to 35 bits.
#[rustfmt::skip]
const SIN: &[f64] = &[
    0.9999999999785831, -0.166666666082287, 0.008333330699147537, -0.00019840830156558274,
    2.7523836456382334e-6, -2.386598315113694e-8,
];

/// `π` as a sum. The first part has 32 bits.
#[allow(clippy::approx_constant)]
const PI: [f64; 2] = [3.1415926534682512, 1.2154201013012384e-10];

/// Past this, `exp(-x)` is lost when added to 1, even in `f64`.
const SATURATED: f64 = 40.0;

/// A vector of [`Real`]s.
pub trait Floats<S: Simd>: SimdFloat<S, Element: Real> {
    /// A vector of this type that is full of `value`.
    #[inline(always)]
    fn all(self, value: f64) -> Self {
        Self::splat(self.token(), Real::of(value))
    }

    /// The larger of each pair, or `other` if they are equal or unordered.
    #[inline(always)]
    fn or_above(self, other: Self) -> Self {
        if cfg!(target_arch = "x86_64") {
            self.max(other)
        } else {
            self.simd_gt(other).select(self, other)
        }
    }

    /// The smaller of each pair, or `other` if they are equal or unordered.
    #[inline(always)]
    fn or_below(self, other: Self) -> Self {
        if cfg!(target_arch = "x86_64") {
            self.min(other)
        } else {
            self.simd_lt(other).select(self, other)
        }
    }

    /// Raises lanes to `least`, and keeps NaN.
    #[inline(always)]
    fn at_least(self, least: f64) -> Self {
        self.all(least).or_above(self)
    }

    /// Lowers lanes to `most`, and keeps NaN.
    #[inline(always)]
    fn at_most(self, most: f64) -> Self {
        self.all(most).or_below(self)
    }

    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let (&highest, lower) = coefficients.split_last().expect("there are coefficients");
        let mut sum = self.all(highest);
        for &coefficient in lower.iter().rev() {
            sum = sum.mul_add(self, self.all(coefficient));
        }
        sum
    }
}

impl<S: Simd, V: SimdFloat<S, Element: Real>> Floats<S> for V {}

/// The larger of each pair. NaN wins, and `0.0` is above `-0.0`.
#[inline(always)]
pub fn maximum<S: Simd, V: Floats<S>>(a: V, b: V) -> V {
    // The two orders differ only for a NaN, which survives both steps, or in the sign of a zero,
    // which the subtraction clears.
    let (one, other) = (a.or_above(b).to_bits(), b.or_above(a).to_bits());
    V::from_bits(one | other) - V::from_bits(one ^ other)
}

/// The smaller of each pair. NaN wins, and `-0.0` is below `0.0`.
#[inline(always)]
pub fn minimum<S: Simd, V: Floats<S>>(a: V, b: V) -> V {
    V::from_bits(a.or_below(b).to_bits() | b.or_below(a).to_bits())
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
    if let Some(scaled) = crate::simd::avx512::scale(x, n) {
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
fn exp_reduced<S: Simd, V: Floats<S>>(r: V) -> V {
    let one = r.all(1.0);
    r.polynomial(V::Element::EXP).mul_add(r, one).mul_add(r, one)
}

/// `exp(x)` where `x` is known not to be far above 0.
#[inline(always)]
pub fn exp_bounded<S: Simd, V: Floats<S>>(x: V) -> V {
    let x = x.at_least(V::Element::EXP_RANGE[0]);
    let n = round_product(x, LOG2_E);
    scale(exp_reduced(minus_ln_2(x, n)), n)
}

#[inline(always)]
pub fn exp<S: Simd, V: Floats<S>>(x: V) -> V {
    exp_bounded(x.at_most(V::Element::EXP_RANGE[1]))
}

/// `(exp(x) - 1) / 2^HALVINGS`, where the power of two nearest `exp(x)`, so divided, is normal.
#[inline(always)]
fn expm1_bounded<S: Simd, V: Floats<S>, const HALVINGS: u8>(x: V) -> V {
    let bias = x.all(rounder::<V::Element>() + V::Element::EXPONENT_BIAS - f64::from(HALVINGS));
    let biased = x.mul_add(x.all(LOG2_E), bias);
    let power = V::from_bits(biased.to_bits() << V::Element::FRACTION_BITS);
    let r = minus_ln_2(x, biased - bias);
    let reduced = r.polynomial(V::Element::EXP).mul_add(r * r, r);
    power.mul_add(reduced, power - x.all(1.0 / f64::from(1 << HALVINGS)))
}

#[inline(always)]
pub fn expm1<S: Simd, V: Floats<S>>(x: V) -> V {
    let half = expm1_bounded::<S, V, 1>(x.at_least(-SATURATED).at_most(V::Element::EXP_RANGE[1]));
    // Halving would round a subnormal number.
    x.abs().simd_lt(x.all(1e-20)).select(x, half + half)
}

#[inline(always)]
pub fn tanh<S: Simd, V: Floats<S>>(x: V) -> V {
    let grown = expm1_bounded::<S, V, 0>((x + x).abs().at_most(SATURATED));
    (grown / (grown + x.all(2.0))).copysign(x)
}

#[inline(always)]
pub fn sigmoid<S: Simd, V: Floats<S>>(x: V) -> V {
    let (small, one) = (exp_bounded(-x.abs()), x.all(1.0));
    x.simd_lt(x.all(0.0)).select(small, one) / (one + small)
}

/// `ln(x / 2^shift) + correction` for a normal `x`, and the right value where `x` is not positive or
/// not finite.
#[inline(always)]
fn log_adjusted<S: Simd, V: Floats<S>>(x: V, shift: V, correction: V) -> V {
    let (one, bits) = (x.all(1.0), V::Element::FRACTION_BITS);
    // x = 2ⁿ (1 + f), with 1 + f between √½ and √2.
    let exponent = (x.to_bits() + (one.to_bits() - x.all(FRAC_1_SQRT_2).to_bits())) >> bits;
    let f = V::from_bits(x.to_bits() - (exponent << bits) + one.to_bits()) - one;
    let rounder = x.all(rounder::<V::Element>());
    let n = V::from_bits(rounder.to_bits() + exponent)
        - (rounder + x.all(V::Element::EXPONENT_BIAS) + shift);

    // ln(1 + f) = 2 atanh(s), and 2s = f - sf.
    let s = f / (f + x.all(2.0));
    let series = (s * s).polynomial(V::Element::LOG).mul_sub(s * s, f);
    let [high, low] = V::Element::LN_2;
    let log = n.mul_add(x.all(high), f + s.mul_add(series, n.mul_add(x.all(low), correction)));

    let (zero, infinity) = (x.all(0.0), x.all(f64::INFINITY));
    let not_positive = x.simd_eq(zero).select(-infinity, x.all(f64::NAN));
    x.simd_gt(zero).select(x.simd_eq(infinity).select(x, log), not_positive)
}

#[inline(always)]
pub fn log<S: Simd, V: Floats<S>>(x: V) -> V {
    let (subnormal, zero) = (x.simd_lt(x.all(V::Element::SMALLEST_NORMAL)), x.all(0.0));
    let normal = subnormal.select(x * x.all((1u64 << 60) as f64), x);
    log_adjusted(normal, subnormal.select(x.all(60.0), zero), zero)
}

#[inline(always)]
pub fn log1p<S: Simd, V: Floats<S>>(x: V) -> V {
    let (one, sum) = (x.all(1.0), x + x.all(1.0));
    let lost = x - (sum - one);
    sum.simd_eq(one).select(x, log_adjusted(sum, x.all(0.0), lost / sum))
}

/// For `f32` only.
#[inline(always)]
pub fn erf<S: Simd, V: Floats<S>>(x: V) -> V {
    let a = x.abs().at_most(4.0);
    expm1_bounded::<S, V, 0>(a * a.polynomial(ERF)).copysign(x)
}

/// For `f32` only.
#[inline(always)]
pub fn erfc<S: Simd, V: Floats<S>>(x: V) -> V {
    let (a, two) = (x.abs().at_most(10.1), x.all(2.0));
    let n = round_product(a * a, -LOG2_E);
    // Rounding a² on its own would cost up to 64 ulp.
    let [high, low] = V::Element::LN_2;
    let gauss = exp_reduced(n.mul_add(x.all(-low), (-a).mul_add_precise(a, n * x.all(-high))));
    let inverse = (a + two).recip();
    let tail = scale((a * inverse).polynomial(ERFC) * inverse * gauss, n);
    x.simd_lt(x.all(0.0)).select(two - tail, tail)
}

/// `sin(x + turn π)` to the precision of `f32`, or NaN where `x` is too large to reduce.
#[inline(always)]
fn sine<S: Simd>(x: S::f64s, turn: f64) -> S::f64s {
    let rounder = x.all(rounder::<f64>());
    let rounded = x.mul_add(FRAC_1_PI, turn) + rounder;
    let n = rounded - rounder - turn;
    let r = n.mul_add(-PI[1], n.mul_add(-PI[0], x));
    let sine = r * (r * r).polynomial(SIN);
    let signed = S::f64s::from_bits(sine.to_bits() ^ (rounded.to_bits() << 63));
    x.abs().simd_lt(1e6).select(signed, x.all(f64::NAN))
}

/// NaN for arguments past a million.
#[inline(always)]
pub fn sin<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    let (low, high) = x.widen();
    sine::<S>(low, 0.0).narrow(sine::<S>(high, 0.0))
}

/// NaN for arguments past a million.
#[inline(always)]
pub fn cos<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    let (low, high) = x.widen();
    sine::<S>(low, 0.5).narrow(sine::<S>(high, 0.5))
}

/// NaN for a negative base, and where `y ln x` is undefined.
#[inline(always)]
pub fn pow<S: Simd>(_: S, x: S::f32s, y: S::f32s) -> S::f32s {
    let (xs, ys) = (x.is_sign_negative().select(x.all(f64::NAN), x).widen(), y.widen());
    exp(ys.0 * log(xs.0)).narrow(exp(ys.1 * log(xs.1)))
}
