//! Takes one block of vectors through the operations of a chain.
#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use super::chain::{Code, Entry, Mode, Op, Operand};
use super::source::{Form, SPREAD, Source, group_len};
use crate::math::{self, Floats, Real};
use crate::simd::{Add, Combine, Greater, Lane, has_many_registers, unroll};
use fearless_simd::prelude::*;
use std::hint::black_box;
use std::ptr::with_exposed_provenance_mut;

/// The vectors in a block that leave enough registers free for a long function.
const fn usual_block<S: Simd>() -> usize {
    if has_many_registers::<S>() { 8 } else { 4 }
}

/// The positions of `N` vectors. The promise made to [`run`](super::machine::run) holds for the operands.
#[derive(Clone, Copy)]
pub struct Block<'a, S, const N: usize, const FORM: Form> {
    pub simd: S,
    pub table: &'a [Entry],
    /// The row and column of the first position.
    pub corner: [usize; 2],
    /// The rows and columns from one group to the next.
    pub step: [usize; 2],
    /// The positions in each group.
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
        } else if const { FORM == SPREAD } {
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

impl<S: Simd, const N: usize, const FORM: Form> Block<'_, S, N, FORM> {
    #[inline(always)]
    pub fn run<T: Arithmetic>(self, ops: &[Op]) {
        let [zero, one] = [T::from(false), T::from(true)];
        let (zero, one) = (T::Vector::splat(self.simd, zero), T::Vector::splat(self.simd, one));
        let mut values = [zero; N];
        let Some((load, ops)) = ops.split_first() else { return };
        let first = self.source::<T::Vector<S>>(load.operands[0]);
        update!(values, |_, first| first);
        for op in ops {
            macro_rules! binary {
                (|$x:pat_param, $y:ident| $result:expr) => {{
                    let $y = self.source::<T::Vector<S>>(op.operands[0]);
                    update!(values, |$x, $y| $result)
                }};
            }
            match op.code {
                Code::Load => binary!(|_, y| y),
                Code::Store => {
                    let target = self.source::<T::Vector<S>>(op.operands[0]);
                    for at in 0..N {
                        target.set(at, values[at]);
                    }
                }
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
    fn apply_to_floats<T, V>(self, op: &Op, mut values: [V; N]) -> [V; N]
    where
        T: Lane<Vector<S> = V> + Real,
        V: Floats<S, Element = T>,
    {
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
            Code::Rectify => update!(values, |x| x.rectified()),
            Code::KeepAbove => pick!(simd_gt, |x, y| x, y),
            Code::KeepBelow => pick!(simd_lt, |x, y| x, y),
            Code::KeepEqual => pick!(simd_eq, |x, y| x, y),
            Code::ReplaceAbove => pick!(simd_gt, |x, y| y, x),
            Code::ReplaceBelow => pick!(simd_lt, |x, y| y, x),
            Code::ReplaceEqual => pick!(simd_eq, |x, y| y, x),
            Code::Neg => update!(values, |x| -x),
            Code::Abs => update!(values, |x| x.abs()),
            Code::SumAlong => self.fold_along::<T, Add>(op.operands[0], values),
            Code::MaxAlong => self.fold_along::<T, Greater>(op.operands[0], values),
            Code::SumDown => self.fold_down::<T, Add>(op.operands[0], values),
            Code::MaxDown => self.fold_down::<T, Greater>(op.operands[0], values),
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

    /// Combines each row's vectors into its vector of `totals`, in the order of a reduction's kernel.
    #[inline(always)]
    fn fold_along<T: Lane + Real, C: Combine>(self, totals: Operand, values: [T::Vector<S>; N]) {
        let (group, lanes) = (const { group_len(FORM, N) }, T::Vector::<S>::LEN);
        let totals = Source { len: lanes, ..self.source::<T::Vector<S>>(totals) };
        for first in (0..N / group).map(|at| at * group) {
            let mut total = totals.vector(first);
            if const { group_len(FORM, N) == 4 } && self.len == 4 * lanes {
                let quad = *values[first..].first_chunk().expect("the group has four");
                total = C::combine::<S, T>(total, C::quad::<S, T>(quad));
            } else {
                for at in 0..group {
                    let mut value = values[first + at];
                    if const { Source::<S, T::Vector<S>, N, FORM>::MAY_BE_PARTIAL } {
                        let lanes =
                            T::Vector::from_fn(self.simd, |lane| T::of((at * lanes + lane) as f64));
                        let is_inside =
                            lanes.simd_lt(T::Vector::splat(self.simd, T::of(self.len as f64)));
                        value = is_inside
                            .select(value, T::Vector::splat(self.simd, C::identity::<T>()));
                    }
                    total = C::combine::<S, T>(total, value);
                }
            }
            totals.set(first, total);
        }
    }

    /// Combines the rows, one after another, into a row of `totals`. It uses whole vectors of those,
    /// as the load of a partial one would wait for its store to reach the cache.
    #[inline(always)]
    fn fold_down<T: Lane, C: Combine>(self, totals: Operand, values: [T::Vector<S>; N]) {
        let (group, totals) = (const { group_len(FORM, N) }, self.source::<T::Vector<S>>(totals));
        let totals = Source { len: group * T::Vector::<S>::LEN, ..totals };
        if totals.step == 0 {
            for column in 0..group {
                let mut total = totals.vector(column);
                for row in 0..N / group {
                    total = C::combine::<S, T>(total, values[row * group + column]);
                }
                totals.set(column, total);
            }
        } else {
            for at in 0..N {
                totals.set(at, C::combine::<S, T>(totals.vector(at), values[at]));
            }
        }
    }

    #[inline(always)]
    fn constant<V: SimdBase<S, Element: Lane>>(self, operand: Operand) -> V {
        self.source::<V>(Operand { mode: Mode::Splat, ..operand }).splat(0)
    }

    #[inline(always)]
    fn source<V: SimdBase<S>>(self, Operand { place, mode }: Operand) -> Source<S, V, N, FORM> {
        let Self { simd, corner: [row, column], step: [rows, columns], len, .. } = self;
        // SAFETY: the place is in the table, by the promise made to `run`.
        let entry = unsafe { *self.table.get_unchecked(place as usize) };
        let first =
            with_exposed_provenance_mut::<V::Element>(entry.row(row, size_of::<V::Element>()));
        let (down, whole) = (rows as isize * entry.stride, const { group_len(FORM, N) } * V::LEN);
        let (first, step, len) = match mode {
            Mode::Stream => (first.wrapping_add(column), down + columns as isize, len),
            Mode::Block => (first, whole as isize, whole),
            Mode::Splat => (first, down, len),
        };
        Source { simd, first, step, len, is_splat: mode == Mode::Splat }
    }
}

/// A lane type, with the operations that not all of them have.
pub trait Arithmetic: Lane {
    const IS_FLOAT: bool = false;

    #[inline(always)]
    fn apply<S: Simd, const N: usize, const FORM: Form>(
        _: Block<'_, S, N, FORM>,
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
            fn apply<S: Simd, const N: usize, const FORM: Form>(
                block: Block<'_, S, N, FORM>,
                op: &Op,
                values: [Self::Vector<S>; N],
            ) -> [Self::Vector<S>; N] {
                block.apply_to_floats::<Self, _>(op, values)
            }
        })*
    };
}

arithmetic!(ints i8 i16 i32 i64 u8 u16 u32 u64; floats f32 f64);
