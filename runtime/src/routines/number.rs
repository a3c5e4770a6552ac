//! Scalar arithmetic that is alike for floats and integers. Integers wrap.

use opsmith_model::{Native, bf16, f16};

pub(crate) trait Number: Native + Copy + PartialOrd {
    const ZERO: Self;
    const ONE: Self;
    /// The least and the greatest finite value.
    const LIMITS: [Self; 2];

    fn of(count: usize) -> Self;
    fn near(real: f64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// The quotient by a count that is not 0.
    fn over(self, count: usize) -> Self;
    /// How many steps of `delta`, which is not 0, it takes to reach or pass `limit`.
    fn steps_to(self, limit: Self, delta: Self) -> usize;

    /// NaN if either is.
    fn larger(self, other: Self) -> Self {
        if other > self || other.partial_cmp(&other).is_none() { other } else { self }
    }

    /// NaN if either is.
    fn smaller(self, other: Self) -> Self {
        if other < self || other.partial_cmp(&other).is_none() { other } else { self }
    }
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl Number for $int {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LIMITS: [Self; 2] = [Self::MIN, Self::MAX];

            fn of(count: usize) -> Self {
                count as Self
            }

            fn near(real: f64) -> Self {
                real as Self
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }

            fn over(self, count: usize) -> Self {
                (i128::from(self) / count as i128) as Self
            }

            fn steps_to(self, limit: Self, delta: Self) -> usize {
                self.abs_diff(limit).div_ceil(delta.abs_diff(0)) as usize
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ty: $from_f64:expr;)*) => {$(
        impl Number for $float {
            const ZERO: Self = $from_f64(0.0);
            const ONE: Self = $from_f64(1.0);
            const LIMITS: [Self; 2] = [Self::MIN, Self::MAX];

            fn of(count: usize) -> Self {
                $from_f64(count as f64)
            }

            fn near(real: f64) -> Self {
                $from_f64(real)
            }

            fn plus(self, other: Self) -> Self {
                self + other
            }

            fn minus(self, other: Self) -> Self {
                self - other
            }

            fn times(self, other: Self) -> Self {
                self * other
            }

            fn over(self, count: usize) -> Self {
                self / Self::of(count)
            }

            fn steps_to(self, limit: Self, delta: Self) -> usize {
                f64::from((limit - self) / delta).ceil() as usize
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

const fn single(double: f64) -> f32 {
    double as f32
}

floats! {
    bf16: bf16::from_f64_const;
    f16: f16::from_f64_const;
    f32: single;
    f64: std::convert::identity;
}
