//! Which loops gain from running together, and in what blocks.

use super::{Loop, Read, Work};
use rustc_hash::FxHashSet;

/// The size of a block of the largest loop.
const BLOCK_BYTES: usize = 128 << 10;

/// Parts that are larger than this leave the L2 cache before the next loop reads them.
const MAX_PART_BYTES: usize = 1 << 20;

/// Loops that are no larger than this cost little more than starting them does.
const SMALL_BYTES: usize = 16 << 10;

/// The fewest rows that a transposing copy writes at once, so that it uses the lines that it reads.
const MIN_TRANSPOSED_ROWS: usize = 32;

/// [`Loop`]s in the order in which they run, while they are gathered for a
/// [`Pipeline`](super::Pipeline).
#[derive(Default)]
pub struct Sequence {
    pub(super) loops: Vec<Loop>,
    pub(super) written: FxHashSet<usize>,
    read: FxHashSet<usize>,
    /// The most parts that all loops can be cut into; 0 while there is no loop.
    pub(super) parts: usize,
    /// The size of the largest loop.
    bytes: usize,
}

impl Sequence {
    /// Appends a loop.
    pub fn push(&mut self, next: Loop) {
        (self.parts, self.bytes) = self.with(&next);
        self.read.extend(next.inputs());
        self.written.extend(next.outputs());
        self.loops.push(next);
    }

    /// The loops, in order.
    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }

    /// Whether `next` runs faster in this sequence than after it, on so many threads.
    pub fn gains(&self, next: &Loop, threads: usize) -> bool {
        let (parts, bytes) = self.with(next);
        let is_shared = |it: &Read| self.read.contains(&it.tensor) && it.view.is_whole();
        let is_related = self.feeds(next) || next.inputs.iter().any(is_shared);
        let is_balanced = parts.is_multiple_of(threads) || parts >= 4 * threads;
        bytes <= SMALL_BYTES
            || (is_related && is_balanced && parts > 1 && bytes / parts <= MAX_PART_BYTES)
    }

    /// Whether `next` is small beside this sequence and needs nothing from it, so that it had better
    /// run first than interrupt it.
    pub fn yields_to(&self, next: &Loop) -> bool {
        !self.feeds(next) && 4 * next.bytes() <= self.bytes
    }

    fn feeds(&self, next: &Loop) -> bool {
        next.inputs().any(|tensor| self.written.contains(&tensor))
    }

    fn with(&self, next: &Loop) -> (usize, usize) {
        let parts = next.parts(|tensor| self.written.contains(&tensor));
        (gcd(self.parts, parts), self.bytes.max(next.bytes()))
    }

    /// The parts in a block.
    pub(super) fn block(&self) -> usize {
        let fitting = 1 << (BLOCK_BYTES * self.parts / self.bytes.max(1)).max(1).ilog2();
        let copies = self.loops.iter().filter(|it| matches!(it.work, Work::Copy));
        let transposed = copies.map(|it| &it.inputs[0].view).filter(|view| view.transposes());
        let least = transposed.map(|view| {
            let is_outermost = view.axes.iter().find(|axis| axis.0 > 1).is_some_and(|it| it.1 == 1);
            let rows = if is_outermost { MIN_TRANSPOSED_ROWS } else { 1 };
            (rows * self.parts).div_ceil(crate::copy::parts(view).max(1))
        });
        if self.loops.len() == 1 {
            self.parts
        } else {
            least.fold(fitting, usize::max).min(self.parts)
        }
    }
}

pub fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
