//! The operations that reductions combine vectors with.

use super::Lane;
use fearless_simd::prelude::*;

/// An associative operation.
pub trait Combine {
    fn identity<T: Lane>() -> T;
    fn combine<S: Simd, T: Lane>(a: T::Vector<S>, b: T::Vector<S>) -> T::Vector<S>;

    /// Combines four vectors in pairs.
    #[inline(always)]
    fn quad<S: Simd, T: Lane>([a, b, c, d]: [T::Vector<S>; 4]) -> T::Vector<S> {
        Self::combine::<S, T>(Self::combine::<S, T>(a, b), Self::combine::<S, T>(c, d))
    }
}

macro_rules! operations {
    ($($name:ident: $identity:expr, |$a:ident, $b:ident| $result:expr;)*) => {$(
        pub enum $name {}

        impl Combine for $name {
            #[inline(always)]
            fn identity<T: Lane>() -> T {
                $identity
            }

            #[inline(always)]
            fn combine<S: Simd, T: Lane>($a: T::Vector<S>, $b: T::Vector<S>) -> T::Vector<S> {
                $result
            }
        }
    )*};
}

operations! {
    Add: false.into(), |a, b| a + b;
    Multiply: true.into(), |a, b| a * b;
    Greater: T::LEAST, |a, b| T::maximum::<S>(a, b);
    Lesser: T::GREATEST, |a, b| T::minimum::<S>(a, b);
}
