//! Where the vectors of a block lie, and how those of an operand are read and written.
#![allow(unsafe_code)]

use crate::memory::known_address;
use crate::simd::{Lane, has_masks, load_masked, load_partial, store_partial};
use fearless_simd::prelude::*;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The vectors of a block come in groups of adjacent ones. This says which groups.
pub type Form = u8;

/// Groups of four whole vectors.
pub const QUADS: Form = 0;
/// One group, whose last vectors may be partial or empty.
pub const RAGGED: Form = 1;
/// Each vector on its own. It may be partial where the level [has masks](has_masks).
pub const SPREAD: Form = 2;

/// The vectors in each group of a block of `vectors`.
pub const fn group_len(form: Form, vectors: usize) -> usize {
    match form {
        QUADS => 4,
        RAGGED => vectors,
        _ => 1,
    }
}

/// The `N` vectors of an operand, for one block. The promise made to
/// [`run`](super::machine::run) holds for them.
///
/// Its ways of reading are chosen by constants, so that the optimiser never sees the others.
#[derive(Clone, Copy)]
pub struct Source<S: Simd, V: SimdBase<S>, const N: usize, const FORM: Form> {
    pub simd: S,
    pub first: *mut V::Element,
    /// The elements from one group to the next.
    pub step: isize,
    /// The elements in each group.
    pub len: usize,
    /// Whether each group is one element, repeated.
    pub is_splat: bool,
}

impl<S: Simd, V: SimdBase<S, Element: Lane>, const N: usize, const FORM: Form>
    Source<S, V, N, FORM>
{
    pub const GROUP: usize = group_len(FORM, N);
    pub const MAY_BE_PARTIAL: bool = FORM == RAGGED || (FORM == SPREAD && has_masks::<S>());

    #[inline(always)]
    fn group(self, at: usize) -> *mut V::Element {
        self.first.wrapping_offset((at / Self::GROUP) as isize * self.step)
    }

    /// The first element of a vector, and how many it has.
    #[inline(always)]
    fn place(self, at: usize) -> (*mut V::Element, usize) {
        let skipped = at % Self::GROUP * V::LEN;
        let len = if Self::MAY_BE_PARTIAL { self.len.saturating_sub(skipped) } else { V::LEN };
        // SAFETY: the group is in memory, and this is at most a few vectors further.
        (unsafe { known_address(self.group(at).wrapping_add(skipped)) }, len.min(V::LEN))
    }

    #[inline(always)]
    pub fn splat(self, at: usize) -> V {
        // SAFETY: the element is there, by the block's promise.
        V::splat(self.simd, unsafe { self.group(at).read() })
    }

    #[inline(always)]
    pub fn vector(self, at: usize) -> V {
        let ((first, len), zero) = (self.place(at), V::splat(self.simd, false.into()));
        // SAFETY: the elements are there, by the block's promise.
        let items = unsafe { from_raw_parts(first, len) };
        if const { FORM == RAGGED } {
            load_partial(items, zero)
        } else if const { Self::MAY_BE_PARTIAL } {
            load_masked(items, zero)
        } else {
            V::from_slice(self.simd, items)
        }
    }

    #[inline(always)]
    pub fn set(self, at: usize, value: V) {
        let (first, len) = self.place(at);
        // SAFETY: the elements are there and are ours, by the block's promise.
        let items = unsafe { from_raw_parts_mut(first, len) };
        if const { Self::MAY_BE_PARTIAL } {
            store_partial(value, items);
        } else {
            value.store_slice(items);
        }
    }
}
