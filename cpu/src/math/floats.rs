//! Short operations on vectors of floats, with one meaning on every instruction set.

use super::Real;
use fearless_simd::prelude::*;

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

    /// The larger of each lane and `0.0`, which is above `-0.0`. It keeps NaN.
    #[inline(always)]
    fn rectified(self) -> Self {
        self.at_least(0.0).abs()
    }

    /// Lowers lanes to `most`, and keeps NaN.
    #[inline(always)]
    fn at_most(self, most: f64) -> Self {
        self.all(most).or_below(self)
    }
}

impl<S: Simd, V: SimdFloat<S, Element: Real>> Floats<S> for V {}

/// The larger of each pair. NaN wins, and `0.0` is above `-0.0`.
#[inline(always)]
pub fn maximum<S: Simd, V: Floats<S>>(a: V, b: V) -> V {
    #[cfg(target_arch = "x86_64")]
    if let Some(larger) = crate::simd::x86::maximum(a, b) {
        return larger;
    }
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
