//! Takes one block of vectors through the operations of a chain.
#![allow(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use super::chain::{Code, Entry, Mode, Op, Operand};
use super::source::{Form, SPREAD, Source, group_len};
use crate::math::{self, Floats, Real};
use crate::simd::{Add, Combine, Greater, Lane, has_many_registers, unroll};
use bytemuck::pod_read_unaligned;
use fearless_simd::prelude::*;
use std::hint::{black_box, select_unpredictable};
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

/// Like `update`, with the first operand of an operation.
macro_rules! binary {
    ($block:ident, $op:ident, $values:ident, |$x:pat_param, $y:ident| $result:expr) => {{
        let $y = $block.source::<T::Vector<S>>($op.operands[0]);
        update!($values, |$x, $y| $result)
    }};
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

/// Does an operation that every lane type has, or one of the `others`. With all in one `match`,
/// choosing takes one jump.
macro_rules! operate {
    ($block:ident, $op:ident, $values:ident; $($others:tt)*) => {{
        let [zero, one] = [T::from(false), T::from(true)];
        let (zero, one) = (T::Vector::<S>::splat($block.simd, zero), T::Vector::<S>::splat($block.simd, one));
        match $op.code {
            Code::Load => binary!($block, $op, $values, |_, y| y),
            Code::Store => {
                let target = $block.source::<T::Vector<S>>($op.operands[0]);
                for at in 0..N {
                    target.set(at, $values[at]);
                }
            }
            Code::Select => {
                let y = $block.source::<T::Vector<S>>($op.operands[0]);
                let z = $block.source::<T::Vector<S>>($op.operands[1]);
                update!($values, |x, y, z| x.simd_eq(zero).select(z, y));
            }
            Code::Add => binary!($block, $op, $values, |x, y| x + y),
            Code::Sub => binary!($block, $op, $values, |x, y| x - y),
            Code::SubFrom => binary!($block, $op, $values, |x, y| y - x),
            Code::Mul => binary!($block, $op, $values, |x, y| x * y),
            Code::Square => update!($values, |x| x * x),
            Code::Min => binary!($block, $op, $values, |x, y| T::minimum::<S>(x, y)),
            Code::Max => binary!($block, $op, $values, |x, y| T::maximum::<S>(x, y)),
            Code::Eq => binary!($block, $op, $values, |x, y| x.simd_eq(y).select(one, zero)),
            Code::Ne => binary!($block, $op, $values, |x, y| x.simd_eq(y).select(zero, one)),
            Code::Lt => binary!($block, $op, $values, |x, y| x.simd_lt(y).select(one, zero)),
            Code::Le => binary!($block, $op, $values, |x, y| x.simd_le(y).select(one, zero)),
            Code::Gt => binary!($block, $op, $values, |x, y| y.simd_lt(x).select(one, zero)),
            Code::Ge => binary!($block, $op, $values, |x, y| y.simd_le(x).select(one, zero)),
            $($others)*
        }
    }};
}

impl<S: Simd, const N: usize, const FORM: Form> Block<'_, S, N, FORM> {
    #[inline(always)]
    pub fn run<T: Arithmetic>(self, ops: &[Op]) {
        let mut values = [T::Vector::splat(self.simd, T::from(false)); N];
        let Some((load, ops)) = ops.split_first() else { return };
        binary!(self, load, values, |_, first| first);
        for op in ops {
            values = T::apply(self, op, values);
        }
    }

    #[inline(always)]
    fn apply_to_integers<T, V>(self, op: &Op, mut values: [V; N]) -> [V; N]
    where
        T: Lane<Vector<S> = V>,
        V: SimdBase<S, Element = T>,
    {
        operate! { self, op, values;
            _ => unreachable!("the operation is not for integers"),
        }
        values
    }

    #[inline(always)]
    fn apply_to_floats<T, V>(self, op: &Op, mut values: [V; N]) -> [V; N]
    where
        T: Lane<Vector<S> = V> + Real,
        V: Floats<S, Element = T>,
    {
        macro_rules! with_constant {
            (|$x:ident, $c:ident| $result:expr) => {{
                let $c = self.constant::<V>(op.constants[0]);
                update!(values, |$x| $result)
            }};
        }
        macro_rules! scaled {
            (|$x:ident, $y:ident| $result:expr) => {{
                let (source, factor) =
                    (self.source::<V>(op.operands[0]), self.constant::<V>(op.constants[0]));
                for at in 0..N {
                    let ($x, $y) = (values[at], source.vector(at) * factor);
                    values[at] = $result
                }
            }};
        }
        macro_rules! pick {
            ($test:ident, |$x:ident, $y:ident| $passed:expr, $failed:expr) => {{
                let (tested, $y) = (self.source::<V>(op.operands[0]), self.source::<V>(op.operands[1]));
                let bound = self.constant::<V>(op.constants[0]);
                for_each!(at, $y => {
                    let $x = values[at];
                    values[at] = tested.vector(at).$test(bound).select($passed, $failed)
                })
            }};
        }
        operate! { self, op, values;
            Code::MulAdd => {
                let (y, z) = (self.source::<V>(op.operands[0]), self.source::<V>(op.operands[1]));
                update!(values, |x, y, z| x * y + z);
            }
            Code::Scale => with_constant!(|x, factor| x * factor),
            Code::Shift => with_constant!(|x, term| x + term),
            Code::ScaleShift => {
                let term = self.constant::<V>(op.constants[1]);
                with_constant!(|x, factor| x * factor + term)
            }
            Code::ScaleAdd => {
                let factor = self.constant::<V>(op.constants[0]);
                binary!(self, op, values, |x, y| x * factor + y)
            }
            Code::AddScaled => scaled!(|x, y| x + y),
            Code::MulScaled => scaled!(|x, y| x * y),
            Code::Div => binary!(self, op, values, |x, y| x / y),
            Code::DivInto => binary!(self, op, values, |x, y| y / x),
            Code::AtLeast => with_constant!(|x, least| least.or_above(x)),
            Code::AtMost => with_constant!(|x, most| most.or_below(x)),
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
            _ if const { N > usual_block::<S>() } => unreachable!("the chain is light"),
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
            Code::Erf if const { T::IS_SINGLE } => apply!(values, math::erf),
            Code::Erfc if const { T::IS_SINGLE } => apply!(values, math::erfc),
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
    fn constant<V: SimdBase<S, Element: Lane>>(self, bits: u64) -> V {
        V::splat(self.simd, pod_read_unaligned(&bits.to_le_bytes()[..size_of::<V::Element>()]))
    }

    #[inline(always)]
    fn source<V: SimdBase<S>>(self, Operand { place, mode }: Operand) -> Source<S, V, N, FORM> {
        let Self { simd, corner: [row, column], step: [rows, columns], len, .. } = self;
        // SAFETY: the place is in the table, by the promise made to `run`.
        let entry = unsafe { *self.table.get_unchecked(place as usize) };
        let first =
            with_exposed_provenance_mut::<V::Element>(entry.row(row, size_of::<V::Element>()));
        let (down, whole) = (rows as isize * entry.stride, const { group_len(FORM, N) } * V::LEN);
        if mode == Mode::Splat {
            return Source { simd, first, step: down, len, is_splat: true };
        }
        // A branch would be predicted, but taking it costs more than this.
        let choose = |stream, block| select_unpredictable(mode == Mode::Stream, stream, block);
        let (first, step) = (first.wrapping_add(choose(column, 0)), choose(columns, whole));
        Source { simd, first, step: down + step as isize, len: choose(len, whole), is_splat: false }
    }
}

/// A lane type, with the operations that not all of them have.
pub trait Arithmetic: Lane {
    const IS_FLOAT: bool;

    fn apply<S: Simd, const N: usize, const FORM: Form>(
        block: Block<'_, S, N, FORM>,
        op: &Op,
        values: [Self::Vector<S>; N],
    ) -> [Self::Vector<S>; N];
}

macro_rules! arithmetic {
    (is_float $is_float:literal, $apply:ident: $($lane:ty)*) => {
        $(impl Arithmetic for $lane {
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn apply<S: Simd, const N: usize, const FORM: Form>(
                block: Block<'_, S, N, FORM>,
                op: &Op,
                values: [Self::Vector<S>; N],
            ) -> [Self::Vector<S>; N] {
                block.$apply::<Self, _>(op, values)
            }
        })*
    };
}

arithmetic!(is_float false, apply_to_integers: i8 i16 i32 i64 u8 u16 u32 u64);
arithmetic!(is_float true, apply_to_floats: f32 f64);
