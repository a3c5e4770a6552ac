//! AVX-512 instructions that portable vectors lack. Each function gives `None` at other levels.
#![allow(unsafe_code)]

use crate::math::{Floats, Real};
use fearless_simd::prelude::*;
use std::arch::x86_64::*;
use std::mem::transmute_copy;

/// Whether `V` fills one AVX-512 register, and its token proves that the machine has them.
#[inline(always)]
fn applies<S: Simd, V: SimdBase<S>>(vector: V) -> bool {
    size_of::<V>() == 64 && vector.token().level().as_avx512().is_some()
}

#[inline(always)]
fn byte_mask<T>(items: &[T]) -> u64 {
    if size_of_val(items) >= 64 { u64::MAX } else { (1 << size_of_val(items)) - 1 }
}

#[inline(always)]
pub fn load_partial<S: Simd, V: SimdBase<S>>(items: &[V::Element], fill: V) -> Option<V> {
    if !applies(fill) {
        return None;
    }
    // SAFETY: the instruction exists, the sizes agree, and the mask covers no more than `items`.
    Some(unsafe {
        let (fill, from) = (transmute_copy(&fill), items.as_ptr().cast());
        transmute_copy(&_mm512_mask_loadu_epi8(fill, byte_mask(items), from))
    })
}

#[inline(always)]
pub fn store_partial<S: Simd, V: SimdBase<S>>(vector: V, items: &mut [V::Element]) -> Option<()> {
    if !applies(vector) {
        return None;
    }
    let mask = byte_mask(items);
    // SAFETY: the instruction exists, the sizes agree, and the mask covers no more than `items`.
    unsafe { _mm512_mask_storeu_epi8(items.as_mut_ptr().cast(), mask, transmute_copy(&vector)) };
    Some(())
}

/// `x * 2ⁿ`
#[inline(always)]
pub fn scale<S: Simd, V: Floats<S>>(x: V, n: V) -> Option<V> {
    if !applies(x) {
        return None;
    }
    // SAFETY: the instructions exist, and the sizes agree.
    Some(unsafe {
        if V::Element::IS_SINGLE {
            transmute_copy(&_mm512_scalef_ps(transmute_copy(&x), transmute_copy(&n)))
        } else {
            transmute_copy(&_mm512_scalef_pd(transmute_copy(&x), transmute_copy(&n)))
        }
    })
}
