//! The constants of the elementary functions.
//!
//! Polynomials list their coefficients from the constant term up. Each is the minimax fit, by Remez
//! exchange, of the expression in its comment, weighted for the relative error of the final result.

use crate::simd::Lane;
use fearless_simd::prelude::*;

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
pub const ERF: &[f64] = &[
    -1.1283792, -0.63661516, -0.10282906, 0.019378245, -0.0003039929, -0.0011684205, 0.00034763085,
    -3.570112e-5,
];

/// `erfc(a) exp(a²) (a + 2)` in `a / (a + 2)`, for `0 ≤ a ≤ 10.1`, in `f32`.
#[rustfmt::skip]
pub const ERFC: &[f64] = &[
    2.0, -2.5135114, 0.9727559, 0.42633092, -0.21793617, -0.11303622, -0.16574945, 0.22179489,
    -0.020776248, -0.025748357,
];

/// `sin(r) / r` in `r²`, for `|r| ≤ π / 2`, to 35 bits.
#[rustfmt::skip]
pub const SIN: &[f64] = &[
    0.9999999999785831, -0.166666666082287, 0.008333330699147537, -0.00019840830156558274,
    2.7523836456382334e-6, -2.386598315113694e-8,
];

/// `π` as a sum. The first part has 32 bits.
#[allow(clippy::approx_constant)]
pub const PI: [f64; 2] = [3.1415926534682512, 1.2154201013012384e-10];

// The rest interpolate at Chebyshev's nodes, to 43 bits or more.

/// `asin(x) / x` in `x²`, for `|x| ≤ ½`.
#[rustfmt::skip]
pub const ASIN: &[f64] = &[
    0.9999999999999493, 0.16666666670723188, 0.07499999467531561, 0.044643126897073435,
    0.030375046838709736, 0.022472629272259407, 0.01647273810936196, 0.018638508213446262,
    -0.0028563505336837327, 0.03194399638410826,
];

/// `atan(x) / x` in `x²`, for `|x| ≤ √2 - 1`.
#[rustfmt::skip]
pub const ATAN: &[f64] = &[
    0.9999999999999732, -0.3333333333080049, 0.19999999604493085, -0.14285690403489937,
    0.11110384540111885, -0.09078385282293623, 0.07563653341872163, -0.058743132097436895,
    0.030659457175383955,
];

/// `sin(r) / r` in `r²`, for `|r| ≤ π / 4`.
#[rustfmt::skip]
pub const NEAR_SIN: &[f64] = &[
    0.9999999999999957, -0.16666666666616664, 0.008333333323875107, -0.00019841263296812382,
    2.75552715645044e-6, -2.4756535078473207e-8,
];

/// `cos(r)` in `r²`, for `|r| ≤ π / 4`.
#[rustfmt::skip]
pub const NEAR_COS: &[f64] = &[
    0.9999999999999444, -0.4999999999935085, 0.0416666665438717, -0.001388888039172828,
    2.479892832849235e-5, -2.7173399091701643e-7,
];
