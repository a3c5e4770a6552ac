//! The linear maps of Winograd's method, along one axis.
//!
//! The points are 0, pairs of opposite numbers, and infinity, in that order. Tiles of side 2 have
//! the pair ±1. Those of side 4 have ±[`A`] and ±[`B`], which lose less to rounding than ±1 and ±2.

use super::super::pack::Layout;
use super::TAPS;
use crate::math::Floats;
use fearless_simd::prelude::*;
use std::ops::Range;

const A: f64 = 0.625;
const B: f64 = 1.5;

/// The most points along an axis.
pub const MAX_SPAN: usize = 6;

/// The values at the points, from `SIDE + 2` elements of an image.
#[inline(always)]
pub fn evaluate<S: Simd, const SIDE: usize>(x: [S::f32s; MAX_SPAN]) -> [S::f32s; MAX_SPAN] {
    if SIDE == 2 {
        return [x[2] - x[0], x[2] + x[1], x[2] - x[1], x[3] - x[1], x[4], x[5]];
    }
    let (a_even, a_odd) = (plus(x[4], -B * B, x[2]), plus(x[3], -B * B, x[1]));
    let (b_even, b_odd) = (plus(x[4], -A * A, x[2]), plus(x[3], -A * A, x[1]));
    [
        plus(plus(x[4], -A * A - B * B, x[2]), A * A * B * B, x[0]),
        plus(a_even, A, a_odd),
        plus(a_even, -A, a_odd),
        plus(b_even, B, b_odd),
        plus(b_even, -B, b_odd),
        plus(plus(x[5], -A * A - B * B, x[3]), A * A * B * B, x[1]),
    ]
}

/// `SIDE` results, from the products at the points.
#[inline(always)]
pub fn interpolate<S: Simd, const SIDE: usize>(x: [S::f32s; MAX_SPAN]) -> [S::f32s; MAX_SPAN] {
    let (a_even, a_odd, zero) = (x[1] + x[2], x[1] - x[2], x[0].all(0.0));
    if SIDE == 2 {
        return [x[0] + a_even, a_odd + x[3], zero, zero, zero, zero];
    }
    let (b_even, b_odd) = (x[3] + x[4], x[3] - x[4]);
    [
        x[0] + a_even + b_even,
        plus(a_odd * zero.all(A), B, b_odd),
        plus(a_even * zero.all(A * A), B * B, b_even),
        plus(plus(x[5], A * A * A, a_odd), B * B * B, b_odd),
        zero,
        zero,
    ]
}

/// `x + factor * y`
#[inline(always)]
fn plus<S: Simd, V: Floats<S>>(x: V, factor: f64, y: V) -> V {
    y.mul_add(y.all(factor), x)
}

/// What the three taps of a filter each add to its value at a point, with the divisor of Lagrange's
/// formula.
fn tap_factors(side: usize, point: usize) -> [f64; 3] {
    let finite: &[f64] = if side == 2 { &[0.0, 1.0, -1.0] } else { &[0.0, A, -A, B, -B] };
    let Some(&at) = finite.get(point) else { return [0.0, 0.0, 1.0] };
    let divisor: f64 = finite.iter().filter(|&&other| other != at).map(|it| at - it).product();
    [1.0, at, at * at].map(|power| power / divisor)
}

/// Writes the panel that has some columns of a filter's matrix at one point of the grid.
pub fn transform_filter(
    side: usize,
    point: usize,
    layout: &Layout,
    filter: &[f32],
    columns: Range<usize>,
    to: &mut [f32],
) {
    let [down, across] = [point / (side + 2), point % (side + 2)].map(|it| tap_factors(side, it));
    let factors: [f64; TAPS] = std::array::from_fn(|tap| down[tap / 3] * across[tap % 3]);
    let mut sums = vec![0f64; columns.len()];
    for (channel, to) in to.chunks_mut(layout.padded(columns.len())).enumerate() {
        sums.fill(0.0);
        for (tap, &factor) in factors.iter().enumerate().filter(|(_, factor)| **factor != 0.0) {
            let weights = &filter[(tap * layout.k + channel) * layout.n..][columns.clone()];
            sums.iter_mut().zip(weights).for_each(|(sum, &it)| *sum += factor * f64::from(it));
        }
        to.iter_mut().zip(&sums).for_each(|(to, &sum)| *to = sum as f32);
    }
}
