//! The tangent and the inverse trigonometric functions of `f32`. They are computed in `f64` to about
//! 43 bits, so nearly every result is the nearest `f32`.

use super::constants::{ASIN, ATAN, NEAR_COS, NEAR_SIN, PI as PI_PARTS};
use super::{Floats, round_product};
use fearless_simd::prelude::*;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

/// Evaluates an expression for each half of some vectors of `f32`, widened.
macro_rules! in_halves {
    (|$($x:ident),*| $result:expr) => {{
        $(let $x = $x.widen();)*
        let low: S::f64s = { $(let $x = $x.0;)* $result };
        let high: S::f64s = { $(let $x = $x.1;)* $result };
        low.narrow(high)
    }};
}

/// Sums the even terms beside the odd ones, as one vector would wait on each step of a single sum.
#[inline(always)]
fn polynomial<S: Simd, V: Floats<S>>(x: V, coefficients: &[f64]) -> V {
    let (square, mut sums) = (x * x, [x; 2]);
    for (power, &coefficient) in coefficients.iter().enumerate().rev() {
        let (sum, term) = (&mut sums[power % 2], x.all(coefficient));
        *sum = if power + 2 < coefficients.len() { sum.mul_add(square, term) } else { term };
    }
    sums[1].mul_add(x, sums[0])
}

/// NaN for arguments past a million.
#[inline(always)]
pub fn tan<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    in_halves!(|x| tangent(x))
}

#[inline(always)]
fn tangent<S: Simd, V: Floats<S>>(x: V) -> V {
    let n = round_product(x, FRAC_2_PI);
    let r = n.mul_add(x.all(-PI_PARTS[1] / 2.0), n.mul_add(x.all(-PI_PARTS[0] / 2.0), x));
    let (sin, cos) = (r * polynomial(r * r, NEAR_SIN), polynomial(r * r, NEAR_COS));
    let is_even = (round_product(n, 0.5) * x.all(2.0)).simd_eq(n);
    let tan = is_even.select(sin, -cos) / is_even.select(cos, sin);
    x.abs().simd_lt(x.all(1e6)).select(tan, x.all(f64::NAN))
}

/// `asin(|x|)` for `|x| ≤ ½`, and otherwise half of `acos(|x|)`.
#[inline(always)]
fn half_arc<S: Simd, V: Floats<S>>(x: V) -> V {
    let (is_near, far) = (x.abs().simd_le(x.all(0.5)), x.abs().mul_add(x.all(-0.5), x.all(0.5)));
    is_near.select(x.abs(), far.sqrt()) * polynomial(is_near.select(x * x, far), ASIN)
}

#[inline(always)]
pub fn asin<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    in_halves!(|x| {
        let arc = half_arc(x);
        x.abs().simd_le(x.all(0.5)).select(arc, x.all(FRAC_PI_2) - (arc + arc)).copysign(x)
    })
}

#[inline(always)]
pub fn acos<S: Simd>(_: S, x: S::f32s) -> S::f32s {
    in_halves!(|x| {
        let arc = half_arc(x).copysign(x);
        let far = arc + arc + x.simd_lt(x.all(0.0)).select(x.all(PI), x.all(0.0));
        x.abs().simd_le(x.all(0.5)).select(x.all(FRAC_PI_2) - arc, far)
    })
}

/// NaN where both are zero or both are infinite.
#[inline(always)]
pub fn atan2<S: Simd>(_: S, y: S::f32s, x: S::f32s) -> S::f32s {
    in_halves!(|y, x| angle(y, x))
}

#[inline(always)]
fn angle<S: Simd, V: Floats<S>>(y: V, x: V) -> V {
    let is_steep = y.abs().simd_gt(x.abs());
    let (rise, run) = (is_steep.select(x, y).abs(), is_steep.select(y, x).abs());
    // Past an eighth of π, the angle is measured from the diagonal.
    let is_wide = rise.simd_gt(run * x.all(SQRT_2 - 1.0));
    let slope = is_wide.select(rise - run, rise) / is_wide.select(rise + run, run);
    let start = is_wide.select(x.all(FRAC_PI_4), x.all(0.0));
    let acute = slope.mul_add(polynomial(slope * slope, ATAN), start);
    let acute = is_steep.select(x.all(FRAC_PI_2) - acute, acute);
    x.simd_lt(x.all(0.0)).select(x.all(PI) - acute, acute).copysign(y)
}
