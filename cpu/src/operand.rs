//! How the loops of a routine find their tensors.
//!
//! A run has a table of *bases*: the exposed address of element 0 of each tensor. A tensor that
//! passes between the loops of a pipeline is *split*: only its current [`Part`] is in memory, and
//! its base is where element 0 would be.
#![allow(unsafe_code)]

use crate::View;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// Some of the equal parts that a loop and its tensors are cut into.
#[derive(Clone, Copy)]
pub struct Part {
    pub start: usize,
    pub end: usize,
    pub count: usize,
}

impl Part {
    pub const WHOLE: Self = Self { start: 0, end: 1, count: 1 };

    /// The positions that it has among `len`, which the count must divide.
    #[inline]
    pub fn of(self, len: usize) -> Range<usize> {
        let unit = if self.count == 1 { len } else { len / self.count };
        self.start * unit..self.end * unit
    }
}

/// A tensor that a loop reads.
#[derive(Clone)]
pub struct Input {
    /// Its position among the bases.
    pub base: usize,
    /// It has the shape of the loop.
    pub view: View,
    pub is_split: bool,
}

impl Input {
    /// The whole of a tensor of `shape`.
    pub fn whole(base: usize, shape: &[usize]) -> Self {
        Self { base, view: View::of(shape), is_split: false }
    }

    /// The elements that are in memory while `part` runs.
    #[inline]
    pub fn present(&self, part: Part) -> Range<usize> {
        if self.is_split { part } else { Part::WHOLE }.of(self.view.source_len)
    }
}

/// The address of an element, in arithmetic that suits the base of a split tensor.
#[inline]
pub fn address(base: usize, position: usize, size: usize) -> usize {
    base.wrapping_add(position.wrapping_mul(size))
}

/// The bytes of some elements of `size` bytes.
///
/// # Safety
/// As for [`from_raw_parts`].
#[inline]
pub unsafe fn bytes<'a>(base: usize, elements: Range<usize>, size: usize) -> &'a [u8] {
    let start = with_exposed_provenance_mut(address(base, elements.start, size));
    // SAFETY: the caller's promise is passed on.
    unsafe { from_raw_parts(start, elements.len() * size) }
}

/// Like [`bytes`], to write.
///
/// # Safety
/// As for [`from_raw_parts_mut`].
#[inline]
pub unsafe fn bytes_mut<'a>(base: usize, elements: Range<usize>, size: usize) -> &'a mut [u8] {
    let start = with_exposed_provenance_mut(address(base, elements.start, size));
    // SAFETY: the caller's promise is passed on.
    unsafe { from_raw_parts_mut(start, elements.len() * size) }
}
