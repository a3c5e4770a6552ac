//! Instructions that portable vectors lack. Each function gives `None` at a level without them.
#![allow(unsafe_code)]

use crate::math::{Floats, Real};
use fearless_simd::{i32x8, prelude::*};
use std::arch::x86_64::*;
use std::mem::transmute_copy;

/// Whether `V` fills one AVX-512 register, and its token proves that the machine has them.
#[inline(always)]
fn is_avx512<S: Simd, V: SimdBase<S>>(vector: V) -> bool {
    size_of::<V>() == 64 && vector.token().level().as_avx512().is_some()
}

#[inline(always)]
fn byte_mask<T>(items: &[T]) -> u64 {
    if size_of_val(items) >= 64 { u64::MAX } else { (1 << size_of_val(items)) - 1 }
}

/// The mask for AVX2's loads and stores of 4-byte words, if they apply to `V`.
#[inline(always)]
fn word_mask<S: Simd, V: SimdBase<S>>(vector: V, items: &[V::Element]) -> Option<__m256i> {
    let fits = size_of::<V>() == 32 && size_of::<V::Element>() >= 4;
    let avx2 = vector.token().level().as_avx2().filter(|_| fits)?;
    let words = (size_of_val(items) / 4).min(8) as i32;
    Some(i32x8::simd_from(avx2, [0, 1, 2, 3, 4, 5, 6, 7]).simd_lt(words).to_vector().into())
}

#[inline(always)]
pub fn load_partial<S: Simd, V: SimdBase<S>>(items: &[V::Element], fill: V) -> Option<V> {
    let from = items.as_ptr();
    // SAFETY: the instructions exist, the sizes agree, and each mask covers no more than `items`.
    Some(unsafe {
        if is_avx512(fill) {
            transmute_copy(&_mm512_mask_loadu_epi8(
                transmute_copy(&fill),
                byte_mask(items),
                from.cast(),
            ))
        } else {
            let mask = word_mask(fill, items)?;
            let loaded = _mm256_maskload_epi32(from.cast(), mask);
            transmute_copy(&_mm256_blendv_epi8(transmute_copy(&fill), loaded, mask))
        }
    })
}

#[inline(always)]
pub fn store_partial<S: Simd, V: SimdBase<S>>(vector: V, items: &mut [V::Element]) -> Option<()> {
    // SAFETY: the instructions exist, the sizes agree, and each mask covers no more than `items`.
    unsafe {
        if is_avx512(vector) {
            let mask = byte_mask(items);
            _mm512_mask_storeu_epi8(items.as_mut_ptr().cast(), mask, transmute_copy(&vector));
        } else {
            let mask = word_mask(vector, items)?;
            _mm256_maskstore_epi32(items.as_mut_ptr().cast(), mask, transmute_copy(&vector));
        }
    }
    Some(())
}

/// `x * 2ⁿ`
#[inline(always)]
pub fn scale<S: Simd, V: Floats<S>>(x: V, n: V) -> Option<V> {
    if !is_avx512(x) {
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

/// The larger of each pair. NaN wins, and `0.0` is above `-0.0`.
#[inline(always)]
pub fn maximum<S: Simd, V: Floats<S>>(a: V, b: V) -> Option<V> {
    const LARGER_WITH_ITS_SIGN: i32 = 0b0101;
    if !is_avx512(a) {
        return None;
    }
    let nan = a.all(f64::NAN);
    // SAFETY: the instructions exist, and the sizes agree.
    Some(unsafe {
        if V::Element::IS_SINGLE {
            let (nan, a, b) = (transmute_copy(&nan), transmute_copy(&a), transmute_copy(&b));
            let are_numbers = _mm512_cmp_ps_mask::<_CMP_ORD_Q>(a, b);
            transmute_copy(&_mm512_mask_range_ps::<LARGER_WITH_ITS_SIGN>(nan, are_numbers, a, b))
        } else {
            let (nan, a, b) = (transmute_copy(&nan), transmute_copy(&a), transmute_copy(&b));
            let are_numbers = _mm512_cmp_pd_mask::<_CMP_ORD_Q>(a, b);
            transmute_copy(&_mm512_mask_range_pd::<LARGER_WITH_ITS_SIGN>(nan, are_numbers, a, b))
        }
    })
}

#[inline(always)]
pub fn prefetch(address: *const i8) {
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address) }
}
