//! Instruction sets, dispatch between them, and what vectors of every element type can do.

mod combine;
#[cfg(target_arch = "x86_64")]
pub mod x86;

pub use combine::{Add, Combine, Greater, Lesser, Multiply};

use crate::math;
use bytemuck::Pod;
use fearless_simd::prelude::*;
use std::fmt;

/// A SIMD instruction set that this machine has.
#[derive(Clone, Copy)]
pub struct Level(pub(crate) fearless_simd::Level);

impl Level {
    /// The widest one.
    pub fn best() -> Self {
        Self(fearless_simd::Level::new())
    }

    /// Each one that routines are compiled for, from the widest down.
    pub fn available() -> Vec<Self> {
        let best = Self::best().0;
        #[cfg(target_arch = "x86_64")]
        let levels = [
            best.as_avx512().map(Simd::level),
            best.as_avx2().map(Simd::level),
            best.as_sse2().map(Simd::level),
        ];
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [Some(best)];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// The usual name, such as `AVX-512`.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(_) => "AVX2",
            _ if cfg!(target_arch = "x86_64") => "SSE2",
            _ if cfg!(target_arch = "aarch64") => "NEON",
            _ => "portable",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Evaluates an expression with the token of a [`Level`].
///
/// Unlike the library's macro it has no copy for SSE4.2, which saves a quarter of the build.
macro_rules! with_token {
    ($level:expr, $simd:ident => $body:expr) => {{
        #[cfg(target_arch = "x86_64")]
        let result = match $level.0 {
            fearless_simd::Level::Avx512($simd) => $body,
            fearless_simd::Level::Avx2($simd) => $body,
            level => {
                let $simd = level.as_sse2().expect("x86-64 has SSE2");
                $body
            }
        };
        #[cfg(not(target_arch = "x86_64"))]
        let result = fearless_simd::dispatch!($level.0, $simd => $body);
        result
    }};
}

/// Like `with_token`, compiled for that level. All that it calls with vectors must be
/// `#[inline(always)]`.
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        $crate::simd::with_token!($level, $simd => $crate::simd::vectorize!($simd, $body))
    };
}

/// Evaluates an expression in a function of its own that is compiled for a token's level.
macro_rules! vectorize {
    ($simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// Repeats a statement for each index below a constant of at most 8. An array stays in registers only
/// if every loop over it is unrolled, and the optimiser leaves long ones alone.
macro_rules! unroll {
    ($index:ident in $count:expr => $body:expr) => {
        $crate::simd::unroll!(@ $index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    (@ $index:ident, $count:expr, $body:expr, $($value:literal)*) => {{
        $(if const { $value < $count } {
            let $index: usize = $value % $count;
            $body;
        })*
    }};
}

/// Evaluates an expression with a type name bound to the [`Lane`] that holds a dtype's bits.
macro_rules! with_lane {
    ($dtype:expr, $T:ident => $body:expr) => {{
        use opsmith_model::DType;
        let dtype = match $dtype {
            DType::Bool => DType::U8,
            DType::F16 | DType::BF16 => DType::U16,
            dtype => dtype,
        };
        opsmith_model::with_element!(@ dtype, [F32: f32, F64: f64,] $T => $body, _ => {
            unreachable!("plans refuse {dtype}")
        })
    }};
}

/// Like `with_lane`, for sums and products: signed integers wrap as unsigned ones do, and share their code.
macro_rules! with_wrapping {
    ($dtype:expr, $T:ident => $body:expr) => {
        opsmith_model::with_element!(
            @match $dtype,
            [F32: f32, F64: f64, I8: u8, I16: u16, I32: u32, I64: u64, U8: u8, U16: u16, U32: u32, U64: u64,]
            $T => $body, _ => unreachable!("plans refuse other dtypes")
        )
    };
}

/// Combines the lanes of each of the first `count` vectors in an array, and gives a vector that has
/// the result for vector `i` in lane `i`. `count` may not exceed the lanes. Shuffles are shared, so
/// many vectors take about three instructions each.
macro_rules! fold_lanes {
    ($vectors:ident, $count:expr, |$a:ident, $b:ident| $combined:expr) => {{
        let mut count: usize = $count;
        let mut folded = $vectors[0];
        for _ in 0..folded.as_slice().len().ilog2() {
            if count == 1 {
                let ($a, $b) = folded.deinterleave(folded);
                folded = $combined;
                continue;
            }
            count = count.div_ceil(2);
            for at in 0..count {
                let ($a, $b) = $vectors[2 * at].deinterleave($vectors[2 * at + 1]);
                $vectors[at] = $combined;
            }
            folded = $vectors[0];
        }
        folded
    }};
}

pub(crate) use {dispatch, fold_lanes, unroll, vectorize, with_lane, with_token, with_wrapping};

/// The most rows that are worth folding together with [`fold_lanes`].
pub const FOLD_ROWS: usize = 16;

/// Asks for the cache line at `address`, which need not be valid, to be loaded soon.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    x86::prefetch(address.cast());
    _ = address;
}

/// Whether the level has 32 vector registers rather than 16.
pub const fn has_many_registers<S: Simd>() -> bool {
    cfg!(target_arch = "aarch64") || S::u8s::LEN == 64
}

/// Whether part of a vector is loaded or stored as quickly as the whole.
pub const fn has_masks<S: Simd>() -> bool {
    S::u8s::LEN == 64
}

/// A number that vectors hold.
pub trait Lane: SimdElement + Pod + Send + Sync {
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    const LEAST: Self;
    const GREATEST: Self;

    /// The larger of each pair. NaN wins, and `0.0` is above `-0.0`.
    #[inline(always)]
    fn maximum<S: Simd>(a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S> {
        a.max(b)
    }

    /// The smaller of each pair. NaN wins, and `-0.0` is below `0.0`.
    #[inline(always)]
    fn minimum<S: Simd>(a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S> {
        a.min(b)
    }
}

macro_rules! lanes {
    (ints $($int:ty)*; floats $($float:ty)*) => {
        $(impl Lane for $int {
            type Vector<S: Simd> = <Self as SimdIntElement>::Native<S>;
            const LEAST: Self = Self::MIN;
            const GREATEST: Self = Self::MAX;
        })*

        $(impl Lane for $float {
            type Vector<S: Simd> = <Self as SimdFloatElement>::Native<S>;
            const LEAST: Self = Self::NEG_INFINITY;
            const GREATEST: Self = Self::INFINITY;

            #[inline(always)]
            fn maximum<S: Simd>(a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S> {
                math::maximum(a, b)
            }

            #[inline(always)]
            fn minimum<S: Simd>(a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S> {
                math::minimum(a, b)
            }
        })*
    };
}

lanes!(ints i8 i16 i32 i64 u8 u16 u32 u64; floats f32 f64);

/// Up to this many lanes are moved one by one. A call to copy them would empty the vector registers.
const FEW_LANES: usize = 4;

/// Loads as many of `items` as fit a vector, and takes any other lanes from `fill`.
#[inline(always)]
pub fn load_partial<S: Simd, V: SimdBase<S>>(items: &[V::Element], mut fill: V) -> V {
    if items.len() >= V::LEN {
        return V::from_slice(fill.token(), &items[..V::LEN]);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(vector) = x86::load_partial(items, fill) {
        return vector;
    }
    if V::LEN > FEW_LANES {
        fill.as_mut_slice()[..items.len()].copy_from_slice(items);
        return fill;
    }
    for (at, lane) in fill.as_mut_slice().iter_mut().enumerate() {
        *lane = *items.get(at).unwrap_or(lane);
    }
    fill
}

/// Like [`load_partial`] with no branch, for `items` that fill a vector unless the level
/// [has masks](has_masks).
#[inline(always)]
pub fn load_masked<S: Simd, V: SimdBase<S>>(items: &[V::Element], fill: V) -> V {
    #[cfg(target_arch = "x86_64")]
    if const { has_masks::<S>() }
        && let Some(vector) = x86::load_partial(items, fill)
    {
        return vector;
    }
    V::from_slice(fill.token(), items)
}

/// Stores as many lanes as fit `items`.
#[inline(always)]
pub fn store_partial<S: Simd, V: SimdBase<S>>(vector: V, items: &mut [V::Element]) {
    if items.len() >= V::LEN {
        return vector.store_slice(&mut items[..V::LEN]);
    }
    #[cfg(target_arch = "x86_64")]
    if x86::store_partial(vector, items).is_some() {
        return;
    }
    if V::LEN > FEW_LANES {
        return items.copy_from_slice(&vector.as_slice()[..items.len()]);
    }
    for (at, &lane) in vector.as_slice().iter().enumerate() {
        if let Some(item) = items.get_mut(at) {
            *item = lane;
        }
    }
}
