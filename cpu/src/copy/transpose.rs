//! Transposes a block of a matrix.

use crate::Level;
use crate::memory::RowsMut;
use crate::simd::{Lane, dispatch, load_partial, prefetch, store_partial};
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
            let (from, corner) = (&from[column * stride + row..], [row, column]);
            match [rows - row, columns - column] {
                // The same call with constant sizes compiles without the tests for edges.
                [height, width] if height >= side && width >= side => {
                    square(zero, from, stride, &mut to, corner, [side; 2])
                }
                size => square(zero, from, stride, &mut to, corner, size.map(|len| len.min(side))),
            }
        }
    }
}

#[inline(always)]
fn square<S: Simd, V: SimdBase<S>>(
    zero: V,
    from: &[V::Element],
    stride: usize,
    to: &mut RowsMut<'_, V::Element>,
    [row, column]: [usize; 2],
    [height, width]: [usize; 2],
) {
    let mut vectors = [zero; 16];
    for (at, vector) in vectors.iter_mut().enumerate().take(width) {
        prefetch(from.as_ptr().wrapping_add(at * stride + V::LEN));
        *vector = load_partial(&from[at * stride..][..height], zero);
    }
    // Each round rotates the bits of an element's position by one.
    for _ in 0..V::LEN.ilog2() {
        let old = vectors;
        for at in 0..V::LEN / 2 {
            (vectors[2 * at], vectors[2 * at + 1]) = old[at].interleave(old[at + V::LEN / 2]);
        }
    }
    for (at, &vector) in vectors.iter().enumerate().take(height) {
        let to = &mut to.row(row + at)[column..][..width];
        prefetch(to.as_ptr().wrapping_add(2 * V::LEN));
        store_partial(vector, to);
    }
}
