//! Runs a [`Chain`] with its accumulator held in vector registers.
//!
//! The accumulator is several vectors wide. It takes a block of elements through the whole chain before
//! it starts the next, so choosing an operation costs one predictable jump for the block, and only
//! values that are needed again are stored.
#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use super::chain::{Chain, Code, Mode, Op, Operand};
use crate::Level;
use crate::math::{self, Floats, Real};
use crate::memory::LINE;
use crate::simd::{
    Lane, dispatch, has_many_registers, load_partial, store_partial, unroll, vectorize,
};
use fearless_simd::prelude::*;
use std::ptr::with_exposed_provenance_mut;

/// The most bytes in a block.
pub const BLOCK_BYTES: usize = 16 * LINE;

/// # Safety
/// As for [`Chain::run`].
pub unsafe fn run<T: Arithmetic>(chain: &Chain, level: Level, addresses: &[usize], len: usize) {
    dispatch!(level, simd => Whole { simd, ops: &chain.ops, addresses, len }.run::<T>(chain.is_light));
}

/// All the positions of a call to [`run`], whose promise holds for the operands.
#[derive(Clone, Copy)]
struct Whole<'a, S> {
    simd: S,
    ops: &'a [Op],
    addresses: &'a [usize],
    len: usize,
}

impl<S: Simd> Whole<'_, S> {
    #[inline(always)]
    fn run<T: Arithmetic>(self, is_light: bool) {
        let (Self { simd, ops, addresses, len }, lanes) = (self, T::Vector::<S>::LEN);
        let mut start = 0;
        if const { T::IS_FLOAT } && is_light && len >= 2 * usual_block::<S>() * lanes {
            start = match const { has_many_registers::<S>() } {
                true => self.blocks::<T, 16>(start),
                false => self.blocks::<T, 8>(start),
            };
        }
        if len - start >= 4 * lanes {
            start = match const { T::IS_FLOAT && has_many_registers::<S>() } {
                true => self.blocks::<T, 8>(start),
                false => self.blocks::<T, 4>(start),
            };
        }
        while start < len {
            Block::<S, 1> { simd, addresses, start, len: lanes.min(len - start) }.run::<T>(ops);
            start += lanes;
        }
    }

    /// Runs as many blocks of `N` vectors as fit from `start`, and returns where they end.
    #[inline(never)]
    fn blocks<T: Arithmetic, const N: usize>(self, start: usize) -> usize {
        let (Self { simd, ops, addresses, len }, lanes) = (self, T::Vector::<S>::LEN);
        vectorize!(simd, {
            // Copies can stay in registers; captured variables would be read again after each store.
            let (ops, addresses, len, mut at) = (ops, addresses, len, start);
            while at + N * lanes <= len {
                Block::<S, N> { simd, addresses, start: at, len: lanes }.run::<T>(ops);
                at += N * lanes;
            }
            at
        })
    }
}

/// The vectors in a block that leave enough registers free for a long function.
const fn usual_block<S: Simd>() -> usize {
    if has_many_registers::<S>() { 8 } else { 4 }
}

/// The positions of `N` vectors. The promise made to [`run`] holds for the operands.
#[derive(Clone, Copy)]
pub struct Block<'a, S, const N: usize> {
    simd: S,
    addresses: &'a [usize],
    start: usize,
    /// The positions in each vector. Only a block of one vector may be partly empty.
    len: usize,
}

/// Replaces each vector `x` of the accumulator, given the vector `y` of an operand if there is one.
macro_rules! update {
    ($values:ident, |$x:ident| $result:expr) => {
        for at in 0..N {
            let $x = $values[at];
            $values[at] = $result
        }
    };
    ($values:ident, $source:expr, |$x:pat_param, $y:ident| $result:expr) => {
        match $source {
            Source::Same($y) => {
                for at in 0..N {
                    let $x = $values[at];
                    $values[at] = $result
                }
            }
            source => {
                for at in 0..N {
                    let ($x, $y) = ($values[at], source.get(at));
                    $values[at] = $result
                }
            }
        }
    };
}

/// Replaces the accumulator, a group of vectors at a time, by a function from [`math`].
macro_rules! apply {
    ($values:ident, $function:path) => {
        if const { N < math::GROUP } {
            $values = $function($values);
        } else {
            let (groups, _) = $values.as_chunks_mut::<{ math::GROUP }>();
            unroll!(at in N.div_ceil(math::GROUP) => groups[at] = $function(groups[at]));
        }
    };
}

/// The vectors of an operand, for one block.
#[derive(Clone, Copy)]
enum Source<'a, S: Simd, V: SimdBase<S>> {
    Same(V),
    Vectors(S, &'a [V::Element]),
}

impl<S: Simd, V: SimdBase<S>> Source<'_, S, V> {
    #[inline(always)]
    fn get(self, at: usize) -> V {
        match self {
            Self::Same(vector) => vector,
            Self::Vectors(simd, items) => V::from_slice(simd, &items[at * V::LEN..][..V::LEN]),
        }
    }
}

impl<'a, S: Simd, const N: usize> Block<'a, S, N> {
    #[inline(always)]
    fn run<T: Arithmetic>(self, ops: &[Op]) {
        let [zero, one] = [T::from(false), T::from(true)];
        let (zero, one) = (T::Vector::splat(self.simd, zero), T::Vector::splat(self.simd, one));
        let mut values = [zero; N];
        for op in ops {
            let first = op.operands[0];
            macro_rules! binary {
                ($($update:tt)*) => { update!(values, self.load::<T::Vector<S>>(first), $($update)*) };
            }
            match op.code {
                Code::Load => binary!(|_, y| y),
                Code::Store => self.store(values, first),
                Code::Select => {
                    let x = self.load::<T::Vector<S>>(first);
                    let y = self.load::<T::Vector<S>>(op.operands[1]);
                    for at in 0..N {
                        values[at] = values[at].simd_eq(zero).select(y.get(at), x.get(at));
                    }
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
    fn mul_add<V: SimdBase<S, Element: Lane>>(self, op: &Op, values: &mut [V; N]) {
        match (self.load::<V>(op.operands[0]), self.load::<V>(op.operands[1])) {
            (Source::Same(y), z) => update!(values, z, |x, z| x * y + z),
            (y, Source::Same(z)) => update!(values, y, |x, y| x * y + z),
            (y, z) => {
                for at in 0..N {
                    values[at] = values[at] * y.get(at) + z.get(at);
                }
            }
        }
    }

    #[inline(always)]
    fn apply_to_floats<V: Floats<S>>(self, op: &Op, mut values: [V; N]) -> [V; N] {
        match op.code {
            Code::MulAdd => self.mul_add(op, &mut values),
            Code::Div => update!(values, self.load::<V>(op.operands[0]), |x, y| x / y),
            Code::DivInto => update!(values, self.load::<V>(op.operands[0]), |x, y| y / x),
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
    fn pointer<T>(self, operand: Operand) -> *mut T {
        // SAFETY: the place is in the table, by the promise made to `run`.
        let address = unsafe { *self.addresses.get_unchecked(operand.place as usize) };
        let start = if operand.mode == Mode::Stream { self.start } else { 0 };
        with_exposed_provenance_mut::<T>(address).wrapping_add(start)
    }

    #[inline(always)]
    fn load<V: SimdBase<S, Element: Lane>>(self, operand: Operand) -> Source<'a, S, V> {
        let pointer = self.pointer::<V::Element>(operand);
        if operand.mode == Mode::Splat {
            // SAFETY: the element is there, by the promise made to `run`.
            return Source::Same(V::splat(self.simd, unsafe { pointer.read() }));
        }
        let len = if N == 1 && operand.mode == Mode::Stream { self.len } else { N * V::LEN };
        // SAFETY: the block's elements are there, by the promise made to `run`.
        let items = unsafe { std::slice::from_raw_parts(pointer, len) };
        match N {
            1 => Source::Same(load_partial(items, V::splat(self.simd, false.into()))),
            _ => Source::Vectors(self.simd, items),
        }
    }

    #[inline(always)]
    fn store<V: SimdBase<S, Element: Lane>>(self, values: [V; N], operand: Operand) {
        let len = if N == 1 && operand.mode == Mode::Stream { self.len } else { N * V::LEN };
        // SAFETY: the block's elements are there and are ours, by the promise made to `run`.
        let items = unsafe { std::slice::from_raw_parts_mut(self.pointer(operand), len) };
        if len < V::LEN {
            return store_partial(values[0], items);
        }
        for at in 0..N {
            values[at].store_slice(&mut items[at * V::LEN..][..V::LEN]);
        }
    }
}

/// A lane type, with the operations that not all of them have.
pub trait Arithmetic: Lane {
    const IS_FLOAT: bool = false;

    #[inline(always)]
    fn apply<S: Simd, const N: usize>(
        _: Block<'_, S, N>,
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
            fn apply<S: Simd, const N: usize>(
                block: Block<'_, S, N>,
                op: &Op,
                values: [Self::Vector<S>; N],
            ) -> [Self::Vector<S>; N] {
                block.apply_to_floats(op, values)
            }
        })*
    };
}

arithmetic!(ints i8 i16 i32 i64 u8 u16 u32 u64; floats f32 f64);
