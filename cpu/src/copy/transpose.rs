//! Transposes a block of a matrix.

use crate::Level;
use crate::memory::RowsMut;
use crate::simd::{Lane, dispatch, load_partial, store_partial, unroll};
use fearless_simd::prelude::*;
use opsmith_model::BString;

/// An element that can be moved about.
pub trait Transpose: Clone + Send + Sync {
    /// Sets row `i`, column `j` of `to` to `from[j * stride + i]`.
    fn transpose(_: Level, from: &[Self], stride: usize, mut to: RowsMut<'_, Self>) {
        for row in 0..to.size()[0] {
            for (slot, item) in to.row(row).iter_mut().zip(from[row..].iter().step_by(stride)) {
                slot.clone_from(item);
            }
        }
    }
}

impl<const N: usize> Transpose for [u8; N] {}
impl Transpose for BString {}
impl Transpose for u8 {}
impl Transpose for u16 {}

macro_rules! in_registers {
    ($($T:ty)*) => {$(
        impl Transpose for $T {
            fn transpose(level: Level, from: &[Self], stride: usize, to: RowsMut<'_, Self>) {
                dispatch!(level, simd => by_squares(simd, from, stride, to));
            }
        }
    )*};
}

in_registers!(u32 u64 f32 f64);

#[inline(always)]
fn by_squares<S: Simd, T: Lane>(simd: S, from: &[T], stride: usize, mut to: RowsMut<'_, T>) {
    let ([rows, columns], side) = (to.size(), T::Vector::<S>::LEN);
    let zero = T::Vector::splat(simd, T::default());
    for row in (0..rows).step_by(side) {
        for column in (0..columns).step_by(side) {
            let (height, width) = (side.min(rows - row), side.min(columns - column));
            let from = &from[column * stride + row..];
            let mut square = [zero; 16];
            unroll!(pair in T::Vector::<S>::LEN / 2 => unroll!(odd in 2 => {
                let at = 2 * pair + odd;
                if at < width {
                    square[at] = load_partial(&from[at * stride..][..height], zero);
                }
            }));
            // Each round rotates the bits of an element's position by one.
            unroll!(_round in T::Vector::<S>::LEN.ilog2() => {
                let old = square;
                unroll!(at in T::Vector::<S>::LEN / 2 => {
                    (square[2 * at], square[2 * at + 1]) = old[at].interleave(old[at + side / 2]);
                });
            });
            unroll!(pair in T::Vector::<S>::LEN / 2 => unroll!(odd in 2 => {
                let at = 2 * pair + odd;
                if at < height {
                    store_partial(square[at], &mut to.row(row + at)[column..]);
                }
            }));
        }
    }
}
