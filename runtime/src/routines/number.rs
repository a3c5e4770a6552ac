//! Scalar arithmetic that is alike for floats and integers. Integers wrap.

use opsmith_model::{Native, bf16, f16};

pub(crate) trait Number: Native + Copy + PartialOrd {
    fn plus(self, other: Self) -> Self;
    fn times(self, count: usize) -> Self;
    /// How many steps of `delta`, which is not 0, it takes to reach or pass `limit`.
    fn steps_to(self, limit: Self, delta: Self) -> usize;
}

macro_rules! integers {
    ($($int:ty)*) => {$(
        impl Number for $int {
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn times(self, count: usize) -> Self {
                self.wrapping_mul(count as Self)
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
            fn plus(self, other: Self) -> Self {
                self + other
            }

            fn times(self, count: usize) -> Self {
                self * $from_f64(count as f64)
            }

            fn steps_to(self, limit: Self, delta: Self) -> usize {
                f64::from((limit - self) / delta).ceil() as usize
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);

floats! {
    bf16: bf16::from_f64;
    f16: f16::from_f64;
    f32: |count| count as f32;
    f64: |count: f64| count;
}
