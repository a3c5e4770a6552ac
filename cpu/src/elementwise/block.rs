//! Takes one block of vectors through the operations of a chain.
#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use super::chain::{Code, Entry, Mode, Op, Operand};
use crate::math::{self, Floats, Real};
use crate::simd::{
    Lane, has_many_registers, has_masks, load_masked, load_partial, store_partial, unroll,
};
use fearless_simd::prelude::*;
use std::hint::black_box;
use std::ptr::with_exposed_provenance_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The vectors in a block that leave enough registers free for a long function.
const fn usual_block<S: Simd>() -> usize {
    if has_many_registers::<S>() { 8 } else { 4 }
}

/// The positions of `N` vectors. The promise made to [`run`](super::machine::run) holds for the operands.
#[derive(Clone, Copy)]
pub struct Block<'a, S, const N: usize, const SPREAD: bool> {
    pub simd: S,
    pub table: &'a [Entry],
    /// The row and column of the first position.
    pub corner: [usize; 2],
    /// The rows and columns from one vector to the next.
    pub step: [usize; 2],
    /// The positions in each vector.
    pub len: usize,
}

/// Evaluates an expression for each position in a block, with the name of a [`Source`] bound to its
/// vector there. Each way of reading the source has a loop of its own.
macro_rules! for_each {
    ($at:ident, $source:ident => $body:expr) => {
        if $source.is_splat {
            for $at in 0..N {
                let $source = $source.splat($at);
                $body
            }
        } else {
            for $at in 0..N {
                let $source = $source.vector($at);
                $body
            }
        }
    };
}

/// Replaces each vector `x` of the accumulator, given the vectors of any operands, which take the
/// names of their sources.
macro_rules! update {
    ($values:ident, |$x:pat_param| $result:expr) => {
        for at in 0..N {
            let $x = $values[at];
            $values[at] = $result
        }
    };
    ($values:ident, |$x:pat_param, $y:ident| $result:expr) => {
        for_each!(at, $y => {
            let $x = $values[at];
            $values[at] = $result
        })
    };
    ($values:ident, |$x:pat_param, $y:ident, $z:ident| $result:expr) => {
        if $z.is_splat {
            update!(@ $values, splat, |$x, $y, $z| $result)
        } else {
            update!(@ $values, vector, |$x, $y, $z| $result)
        }
    };
    (@ $values:ident, $read:ident, |$x:pat_param, $y:ident, $z:ident| $result:expr) => {
        for_each!(at, $y => {
            let ($x, $z) = ($values[at], $z.$read(at));
            $values[at] = $result
        })
    };
}

/// Replaces the accumulator, a group of vectors at a time, by a function from [`math`].
macro_rules! apply {
    ($values:ident, $function:path) => {
        if const { N < math::GROUP } {
            $values = $function($values);
        } else if const { SPREAD } {
            // These blocks are rare, and a loop through memory halves their code.
            let mut stored = $values;
            for group in black_box(&mut stored[..]).as_chunks_mut::<{ math::GROUP }>().0 {
                *group = $function(*group);
            }
            $values = stored;
        } else {
            let (groups, _) = $values.as_chunks_mut::<{ math::GROUP }>();
            unroll!(at in N.div_ceil(math::GROUP) => groups[at] = $function(groups[at]));
        }
    };
}

/// The vectors of an operand, for one block.
///
/// Its ways of reading are chosen by constants, so that the optimiser never sees the others.
#[derive(Clone, Copy)]
struct Source<S: Simd, V: SimdBase<S>, const N: usize, const SPREAD: bool> {
    simd: S,
    first: *mut V::Element,
    /// The elements from one vector to the next.
    step: isize,
    /// The elements in each vector.
    len: usize,
    /// Whether each vector is one element, repeated.
    is_splat: bool,
}

impl<S: Simd, V: SimdBase<S, Element: Lane>, const N: usize, const SPREAD: bool>
    Source<S, V, N, SPREAD>
{
    const MAY_BE_PARTIAL: bool = N == 1 || (SPREAD && has_masks::<S>());

    #[inline(always)]
    fn pointer(self, at: usize) -> *mut V::Element {
        self.first.wrapping_offset(at as isize * self.step)
    }

    #[inline(always)]
    fn splat(self, at: usize) -> V {
        let pointer = if SPREAD { self.pointer(at) } else { self.first };
        // SAFETY: the element is there, by the block's promise.
        V::splat(self.simd, unsafe { pointer.read() })
    }

    #[inline(always)]
    fn vector(self, at: usize) -> V {
        let len = if Self::MAY_BE_PARTIAL { self.len } else { V::LEN };
        // SAFETY: the elements are there, by the block's promise.
        let items = unsafe { from_raw_parts(self.pointer(at), len) };
        if const { N == 1 } {
            load_partial(items, V::splat(self.simd, false.into()))
        } else if const { Self::MAY_BE_PARTIAL } {
            load_masked(items, V::splat(self.simd, false.into()))
        } else {
            V::from_slice(self.simd, items)
        }
    }

    #[inline(always)]
    fn set(self, values: [V; N]) {
        // SAFETY: the elements are there and are ours, by the block's promise.
        let items = |at, len| unsafe { from_raw_parts_mut(self.pointer(at), len) };
        if const { Self::MAY_BE_PARTIAL } && self.len < V::LEN {
            for at in 0..N {
                store_partial(values[at], items(at, self.len));
            }
        } else {
            for at in 0..N {
                values[at].store_slice(items(at, V::LEN));
            }
        }
    }
}

impl<S: Simd, const N: usize, const SPREAD: bool> Block<'_, S, N, SPREAD> {
    #[inline(always)]
    pub fn run<T: Arithmetic>(self, ops: &[Op]) {
        let [zero, one] = [T::from(false), T::from(true)];
        let (zero, one) = (T::Vector::splat(self.simd, zero), T::Vector::splat(self.simd, one));
        let mut values = [zero; N];
        for op in ops {
            macro_rules! binary {
                (|$x:pat_param, $y:ident| $result:expr) => {{
                    let $y = self.source::<T::Vector<S>>(op.operands[0]);
                    update!(values, |$x, $y| $result)
                }};
            }
            match op.code {
                Code::Load => binary!(|_, y| y),
                Code::Store => self.source::<T::Vector<S>>(op.operands[0]).set(values),
                Code::Select => {
                    let (y, z) = (
                        self.source::<T::Vector<S>>(op.operands[0]),
                        self.source::<T::Vector<S>>(op.operands[1]),
                    );
                    update!(values, |x, y, z| x.simd_eq(zero).select(z, y));
                }
                Code::Add => binary!(|x, y| x + y),
                Code::Sub => binary!(|x, y| x - y),
                Code::SubFrom => binary!(|x, y| y - x),
                Code::Mul => binary!(|x, y| x * y),
                Code::Square => update!(values, |x| x * x),
                Code::Min => binary!(|x, y| T::minimum::<S>(x, y)),
                Code::Max => binary!(|x, y| T::maximum::<S>(x, y)),
                Code::Eq => binary!(|x, y| x.simd_eq(y).select(one, zero)),
                Code::Ne => binary!(|x, y| x.simd_eq(y).select(zero, one)),
                Code::Lt => binary!(|x, y| x.simd_lt(y).select(one, zero)),
                Code::Le => binary!(|x, y| x.simd_le(y).select(one, zero)),
                Code::Gt => binary!(|x, y| y.simd_lt(x).select(one, zero)),
                Code::Ge => binary!(|x, y| y.simd_le(x).select(one, zero)),
                _ => values = T::apply(self, op, values),
            }
        }
    }

    #[inline(always)]
    fn apply_to_floats<V: Floats<S>>(self, op: &Op, mut values: [V; N]) -> [V; N] {
        macro_rules! binary {
            (|$x:ident, $y:ident| $result:expr) => {{
                let $y = self.source::<V>(op.operands[0]);
                update!(values, |$x, $y| $result)
            }};
        }
        macro_rules! bound {
            (|$x:ident, $y:ident| $result:expr) => {{
                let $y = self.constant::<V>(op.operands[0]);
                update!(values, |$x| $result)
            }};
        }
        macro_rules! pick {
            ($test:ident, |$x:ident, $y:ident| $passed:expr, $failed:expr) => {{
                let (tested, $y) = (self.source::<V>(op.operands[0]), self.source::<V>(op.operands[1]));
                let bound = self.constant::<V>(op.operands[2]);
                for_each!(at, $y => {
                    let $x = values[at];
                    values[at] = tested.vector(at).$test(bound).select($passed, $failed)
                })
            }};
        }
        match op.code {
            Code::MulAdd => {
                let (y, z) = (self.source::<V>(op.operands[0]), self.source::<V>(op.operands[1]));
                update!(values, |x, y, z| x * y + z);
            }
            Code::Div => binary!(|x, y| x / y),
            Code::DivInto => binary!(|x, y| y / x),
            Code::AtLeast => bound!(|x, least| least.or_above(x)),
            Code::AtMost => bound!(|x, most| most.or_below(x)),
            // Adding zero clears the sign of a zero.
            Code::Rectify => update!(values, |x| x.at_least(0.0) + x.all(0.0)),
            Code::KeepAbove => pick!(simd_gt, |x, y| x, y),
            Code::KeepBelow => pick!(simd_lt, |x, y| x, y),
            Code::KeepEqual => pick!(simd_eq, |x, y| x, y),
            Code::ReplaceAbove => pick!(simd_gt, |x, y| y, x),
            Code::ReplaceBelow => pick!(simd_lt, |x, y| y, x),
            Code::ReplaceEqual => pick!(simd_eq, |x, y| y, x),
            Code::Neg => update!(values, |x| -x),
            Code::Abs => update!(values, |x| x.abs()),
            _ if const { N <= usual_block::<S>() } => values = Self::apply_long(op.code, values),
            _ => unreachable!("the chain is light"),
        }
        values
    }

    #[inline(always)]
    fn apply_long<V: Floats<S>>(code: Code, mut values: [V; N]) -> [V; N] {
        match code {
            Code::Floor => unroll!(at in N => values[at] = values[at].floor()),
            Code::Ceil => unroll!(at in N => values[at] = values[at].ceil()),
            Code::Round => unroll!(at in N => values[at] = values[at].round_ties_even()),
            Code::Sqrt => update!(values, |x| x.sqrt()),
            Code::Exp => apply!(values, math::exp),
            Code::Expm1 => apply!(values, math::expm1),
            Code::Log => apply!(values, math::log),
            Code::Log1p => apply!(values, math::log1p),
            Code::Tanh => apply!(values, math::tanh),
            Code::Sigmoid => apply!(values, math::sigmoid),
            Code::Erf if const { V::Element::IS_SINGLE } => apply!(values, math::erf),
            Code::Erfc if const { V::Element::IS_SINGLE } => apply!(values, math::erfc),
            _ => unreachable!("the operation is not for this dtype"),
        }
        values
    }

    #[inline(always)]
    fn constant<V: SimdBase<S, Element: Lane>>(self, operand: Operand) -> V {
        self.source::<V>(Operand { mode: Mode::Splat, ..operand }).splat(0)
    }

    #[inline(always)]
    fn source<V: SimdBase<S>>(self, Operand { place, mode }: Operand) -> Source<S, V, N, SPREAD> {
        let Self { simd, corner: [row, column], step: [rows, columns], len, .. } = self;
        // SAFETY: the place is in the table, by the promise made to `run`.
        let entry = unsafe { *self.table.get_unchecked(place as usize) };
        let first =
            with_exposed_provenance_mut::<V::Element>(entry.row(row, size_of::<V::Element>()));
        let down = rows as isize * entry.stride;
        let (first, step, len) = match mode {
            Mode::Stream => (first.wrapping_add(column), down + columns as isize, len),
            Mode::Block => (first, V::LEN as isize, V::LEN),
            // A step that is the same in every mode is a constant.
            Mode::Splat if !SPREAD => (first, V::LEN as isize, len),
            Mode::Splat => (first, down, len),
        };
        Source { simd, first, step, len, is_splat: mode == Mode::Splat }
    }
}

/// A lane type, with the operations that not all of them have.
pub trait Arithmetic: Lane {
    const IS_FLOAT: bool = false;

    #[inline(always)]
    fn apply<S: Simd, const N: usize, const SPREAD: bool>(
        _: Block<'_, S, N, SPREAD>,
        _: &Op,
        _: [Self::Vector<S>; N],
    ) -> [Self::Vector<S>; N] {
        unreachable!("the operation is not for integers")
    }
}

macro_rules! arithmetic {
    (ints $($int:ty)*; floats $($float:ty)*) => {
        $(impl Arithmetic for $int {})*

        $(impl Arithmetic for $float {
            const IS_FLOAT: bool = true;

            #[inline(always)]
            fn apply<S: Simd, const N: usize, const SPREAD: bool>(
                block: Block<'_, S, N, SPREAD>,
                op: &Op,
                values: [Self::Vector<S>; N],
            ) -> [Self::Vector<S>; N] {
                block.apply_to_floats(op, values)
            }
        })*
    };
}

arithmetic!(ints i8 i16 i32 i64 u8 u16 u32 u64; floats f32 f64);
