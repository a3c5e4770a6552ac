//! Runs a sequence of operations on one dtype, with the running value held in vector registers.
//!
//! The machine has one accumulator, several vectors wide. It takes a block of elements through the
//! whole chain before it starts the next, so choosing an operation costs one predictable jump for the
//! block, and only values that are needed again are stored.
#![allow(unsafe_code)]

use crate::Level;
use crate::math::{self, Floats, Real};
use crate::memory::LINE;
use crate::simd::{
    Lane, dispatch, has_many_registers, load_partial, store_partial, unroll, vectorize,
};
use fearless_simd::prelude::*;
use std::ptr::with_exposed_provenance_mut;

/// The most bytes in a block.
pub const BLOCK_BYTES: usize = 8 * LINE;

/// What an [`Op`] does to the accumulator. Comparisons give 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Load,
    Store,
    /// The first operand where the accumulator is not 0, else the second.
    Select,
    Add,
    Sub,
    /// The operand minus the accumulator.
    SubFrom,
    Mul,
    Square,
    Min,
    Max,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    // The rest are for floats.
    Div,
    /// The operand divided by the accumulator.
    DivInto,
    Neg,
    Abs,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Tanh,
    Sigmoid,
    // The rest are for `f32`.
    Erf,
    Erfc,
}

/// How the elements of an operand lie in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// One for each position.
    #[default]
    Stream,
    /// One for each position in the current block.
    Block,
    /// One for all positions.
    Splat,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Operand {
    /// An index into the table of addresses.
    pub place: u32,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub code: Code,
    pub operands: [Operand; 2],
}

/// [`run`] for some dtype.
pub type Runner = unsafe fn(Level, &[Op], &[usize], usize);

/// Applies `ops` to `len` positions.
///
/// # Safety
/// The place of each operand in use must index `addresses`, and there be the exposed address of as
/// many `T`s as its mode needs. No other thread may write them, nor read those that are stored to.
pub unsafe fn run<T: Arithmetic>(level: Level, ops: &[Op], addresses: &[usize], len: usize) {
    dispatch!(level, simd => {
        // SAFETY: the caller's promise is passed on.
        unsafe { run_blocks::<_, T>(simd, ops, addresses, len) }
    });
}

#[inline(always)]
unsafe fn run_blocks<S: Simd, T: Arithmetic>(simd: S, ops: &[Op], addresses: &[usize], len: usize) {
    let lanes = T::Vector::<S>::LEN;
    let mut start = 0;
    macro_rules! blocks_of {
        ($vectors:literal, while $more:expr) => {
            while $more {
                let block =
                    Block::<S, $vectors> { simd, addresses, start, len: lanes.min(len - start) };
                block.run::<T>(ops);
                start += $vectors * lanes;
            }
        };
    }
    if const { has_many_registers::<S>() && T::IS_FLOAT } {
        vectorize!(simd, blocks_of!(8, while start + 8 * lanes <= len));
    } else {
        vectorize!(simd, blocks_of!(4, while start + 4 * lanes <= len));
    }
    blocks_of!(1, while start < len);
}

/// The positions of `N` vectors. Only [`run`] makes one, so its promise holds for the operands.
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
        unroll!(at in N => { let $x = $values[at]; $values[at] = $result })
    };
    ($values:ident, $operand:expr, |$x:ident, $y:ident| $result:expr) => {{
        let operand = $operand;
        unroll!(at in N => { let ($x, $y) = ($values[at], operand[at]); $values[at] = $result })
    }};
}

impl<S: Simd, const N: usize> Block<'_, S, N> {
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
                Code::Load => values = self.load(first),
                Code::Store => self.store(values, first),
                Code::Select => {
                    let (x, y) = (self.load::<T::Vector<S>>(first), self.load(op.operands[1]));
                    unroll!(at in N => values[at] = values[at].simd_eq(zero).select(y[at], x[at]));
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
        match op.code {
            Code::Div => update!(values, self.load::<V>(op.operands[0]), |x, y| x / y),
            Code::DivInto => update!(values, self.load::<V>(op.operands[0]), |x, y| y / x),
            Code::Neg => update!(values, |x| -x),
            Code::Abs => update!(values, |x| x.abs()),
            Code::Floor => update!(values, |x| x.floor()),
            Code::Ceil => update!(values, |x| x.ceil()),
            Code::Round => update!(values, |x| x.round_ties_even()),
            Code::Sqrt => update!(values, |x| x.sqrt()),
            Code::Exp => update!(values, |x| math::exp(x)),
            Code::Expm1 => update!(values, |x| math::expm1(x)),
            Code::Log => update!(values, |x| math::log(x)),
            Code::Log1p => update!(values, |x| math::log1p(x)),
            Code::Tanh => update!(values, |x| math::tanh(x)),
            Code::Sigmoid => update!(values, |x| math::sigmoid(x)),
            Code::Erf if const { V::Element::IS_SINGLE } => update!(values, |x| math::erf(x)),
            Code::Erfc if const { V::Element::IS_SINGLE } => update!(values, |x| math::erfc(x)),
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
    fn load<V: SimdBase<S, Element: Lane>>(self, operand: Operand) -> [V; N] {
        let pointer = self.pointer::<V::Element>(operand);
        if operand.mode == Mode::Splat {
            // SAFETY: the element is there, by the promise made to `run`.
            return [V::splat(self.simd, unsafe { pointer.read() }); N];
        }
        let mut values = [V::splat(self.simd, false.into()); N];
        let len = if N == 1 && operand.mode == Mode::Stream { self.len } else { N * V::LEN };
        // SAFETY: the block's elements are there, by the promise made to `run`.
        let items = unsafe { std::slice::from_raw_parts(pointer, len) };
        if len < V::LEN {
            return [load_partial(items, values[0]); N];
        }
        unroll!(at in N => values[at] = V::from_slice(self.simd, &items[at * V::LEN..][..V::LEN]));
        values
    }

    #[inline(always)]
    fn store<V: SimdBase<S, Element: Lane>>(self, values: [V; N], operand: Operand) {
        let len = if N == 1 && operand.mode == Mode::Stream { self.len } else { N * V::LEN };
        // SAFETY: the block's elements are there and are ours, by the promise made to `run`.
        let items = unsafe { std::slice::from_raw_parts_mut(self.pointer(operand), len) };
        if len < V::LEN {
            return store_partial(values[0], items);
        }
        unroll!(at in N => values[at].store_slice(&mut items[at * V::LEN..][..V::LEN]));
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
