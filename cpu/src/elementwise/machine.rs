//! Runs a [`Chain`] with its accumulator held in vector registers.
//!
//! The accumulator is several vectors wide. It takes a block of elements through the whole chain before
//! it starts the next, so choosing an operation costs one predictable jump for the block, and only
//! values that are needed again are stored.
#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use super::chain::{Chain, Code, Entry, Mode, Op, Operand, STRIP_ROWS};
use crate::Level;
use crate::math::{self, Floats, Real};
use crate::memory::LINE;
use crate::simd::{
    Lane, dispatch, has_many_registers, has_masks, load_masked, load_partial, store_partial,
    unroll, vectorize,
};
use fearless_simd::prelude::*;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// The most bytes in a block.
pub const BLOCK_BYTES: usize = 16 * LINE;

/// About how many positions of several rows are finished together, while they are in the L1 cache.
const STRIP: usize = 2048;

/// # Safety
/// As for [`Chain::run`].
pub unsafe fn run<T: Arithmetic>(chain: &Chain, level: Level, table: &[Entry], size: [usize; 2]) {
    dispatch!(level, simd => Whole { simd, ops: &chain.ops, table }.run::<T>(chain.is_light, size));
}

/// All the positions of a call to [`run`], whose promise holds for the operands.
#[derive(Clone, Copy)]
struct Whole<'a, S> {
    simd: S,
    ops: &'a [Op],
    table: &'a [Entry],
}

impl<S: Simd> Whole<'_, S> {
    #[inline(always)]
    fn run<T: Arithmetic>(self, is_light: bool, size: [usize; 2]) {
        if size[0] == 1 && size[1] <= T::Vector::<S>::LEN {
            self.each_block::<T, 1>(0..1, 0..size[1], [0; 2]);
        } else if const { T::IS_FLOAT && has_many_registers::<S>() } {
            self.cover::<T, 16, 8>(is_light, size);
        } else {
            self.cover::<T, 8, 4>(is_light, size);
        }
    }

    /// Covers each row with the largest blocks that fit: of `WIDE` vectors, of `N`, and of one.
    #[inline(always)]
    fn cover<T: Arithmetic, const WIDE: usize, const N: usize>(
        self,
        is_light: bool,
        [height, len]: [usize; 2],
    ) {
        let lanes = T::Vector::<S>::LEN;
        let wide = if T::IS_FLOAT && is_light { len - len % (WIDE * lanes) } else { 0 };
        let along = len - len % (N * lanes);
        let strip = if height == 1 { 1 } else { (STRIP / len + 1).next_multiple_of(STRIP_ROWS) };
        for top in (0..height).step_by(strip) {
            let bottom = height.min(top + strip);
            if const { T::IS_FLOAT } {
                self.blocks::<T, WIDE>(top..bottom, 0..wide, [0, lanes]);
            }
            self.blocks::<T, N>(top..bottom, wide..along, [0, lanes]);

            // What is left of `N` rows makes blocks with a vector from each.
            let middle = bottom - (bottom - top) % N;
            let down = if has_masks::<S>() { len } else { len - len % lanes };
            self.blocks::<T, N>(top..middle, along..down, [1, 0]);
            self.blocks::<T, 1>(top..middle, down..len, [0, lanes]);

            // In a row on its own, a block of vectors that overlap beats many blocks of one.
            let mut end = along;
            if len - along > N.div_ceil(2) * lanes {
                let step = (len - along - lanes) / (N - 1);
                end += (N - 1) * step + lanes;
                self.blocks::<T, N>(middle..bottom, along..end, [0, step]);
            }
            self.blocks::<T, 1>(middle..bottom, end..len, [0, lanes]);
        }
    }

    /// Covers a rectangle with blocks whose vectors are `step` rows and columns apart.
    #[inline(always)]
    fn blocks<T: Arithmetic, const N: usize>(
        self,
        rows: Range<usize>,
        columns: Range<usize>,
        step: [usize; 2],
    ) {
        if !rows.is_empty() && !columns.is_empty() {
            self.each_block::<T, N>(rows, columns, step);
        }
    }

    #[inline(never)]
    fn each_block<T: Arithmetic, const N: usize>(
        self,
        rows: Range<usize>,
        columns: Range<usize>,
        step: [usize; 2],
    ) {
        let Self { simd, ops, table } = self;
        vectorize!(simd, {
            let lanes = T::Vector::<S>::LEN;
            // Copies can stay in registers; captured variables would be read again after each store.
            let (ops, table, rows, columns) = (ops, table, rows.clone(), columns.clone());
            let is_strided = const { N > 1 && N <= usual_block::<S>() };
            let step = if is_strided { step } else { [0, lanes] };
            let is_partial = N == 1 || (is_strided && has_masks::<S>());
            let mut corner = [rows.start, columns.start];
            while corner[0] < rows.end {
                let len = if is_partial { lanes.min(columns.end - corner[1]) } else { lanes };
                Block::<S, N> { simd, table, corner, step, len }.run::<T>(ops);
                corner[1] += (N - 1) * step[1] + lanes;
                if corner[1] >= columns.end {
                    corner = [corner[0] + (N - 1) * step[0] + 1, columns.start];
                }
            }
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
    table: &'a [Entry],
    /// The row and column of the first position.
    corner: [usize; 2],
    /// The rows and columns from one vector to the next.
    step: [usize; 2],
    /// The positions in each vector.
    len: usize,
}

/// Evaluates an expression in one copy for each way in which a [`Source`] is read.
macro_rules! specialize {
    ($source:ident => $body:expr) => {
        if $source.is_splat {
            let $source = Source { is_splat: true, ..$source };
            $body
        } else {
            let $source = Source { is_splat: false, ..$source };
            $body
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
        specialize!($y => for at in 0..N {
            let ($x, $y) = ($values[at], $y.get(at));
            $values[at] = $result
        })
    };
    ($values:ident, |$x:pat_param, $y:ident, $z:ident| $result:expr) => {
        specialize!($y => specialize!($z => for at in 0..N {
            let ($x, $y, $z) = ($values[at], $y.get(at), $z.get(at));
            $values[at] = $result
        }))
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
struct Source<S: Simd, V: SimdBase<S>> {
    simd: S,
    first: *mut V::Element,
    /// The elements from one vector to the next.
    step: isize,
    /// The elements in each vector.
    len: usize,
    /// Whether each vector is one element, repeated.
    is_splat: bool,
    reach: Reach,
}

/// How much of a vector may be empty, which is known at compile time.
#[derive(Clone, Copy)]
enum Reach {
    Full,
    Masked,
    Partial,
}

impl<S: Simd, V: SimdBase<S, Element: Lane>> Source<S, V> {
    #[inline(always)]
    fn pointer(self, at: usize) -> *mut V::Element {
        self.first.wrapping_offset(at as isize * self.step)
    }

    #[inline(always)]
    fn get(self, at: usize) -> V {
        if self.is_splat {
            let pointer =
                if matches!(self.reach, Reach::Full) { self.first } else { self.pointer(at) };
            // SAFETY: the element is there, by the promise made to `run`.
            return V::splat(self.simd, unsafe { pointer.read() });
        }
        // SAFETY: the block's elements are there, by the promise made to `run`.
        let items = unsafe { from_raw_parts(self.pointer(at), self.len) };
        let zero = V::splat(self.simd, false.into());
        match self.reach {
            Reach::Full => V::from_slice(self.simd, items),
            Reach::Masked => load_masked(items, zero),
            Reach::Partial => load_partial(items, zero),
        }
    }

    #[inline(always)]
    fn set<const N: usize>(self, values: [V; N]) {
        // SAFETY: the block's elements are there and are ours, by the promise made to `run`.
        let items = |at, len| unsafe { from_raw_parts_mut(self.pointer(at), len) };
        if self.len < V::LEN {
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

impl<S: Simd, const N: usize> Block<'_, S, N> {
    #[inline(always)]
    fn run<T: Arithmetic>(self, ops: &[Op]) {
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
                let $y = Source { is_splat: true, ..self.source::<V>(op.operands[0]) }.get(0);
                update!(values, |$x| $result)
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
    fn source<V: SimdBase<S>>(self, Operand { place, mode }: Operand) -> Source<S, V> {
        let Self { simd, corner: [row, column], step: [rows, columns], len, .. } = self;
        // SAFETY: the place is in the table, by the promise made to `run`.
        let entry = unsafe { *self.table.get_unchecked(place as usize) };
        let first =
            with_exposed_provenance_mut::<V::Element>(entry.row(row, size_of::<V::Element>()));
        let down = rows as isize * entry.stride;
        let reach = match N {
            1 => Reach::Partial,
            _ if N <= usual_block::<S>() => Reach::Masked,
            _ => Reach::Full,
        };
        let (first, step, len) = match mode {
            Mode::Stream => (first.wrapping_add(column), down + columns as isize, len),
            Mode::Block => (first, V::LEN as isize, V::LEN),
            Mode::Splat if matches!(reach, Reach::Full) => (first, V::LEN as isize, len),
            Mode::Splat => (first, down, len),
        };
        Source { simd, first, step, len, is_splat: mode == Mode::Splat, reach }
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
