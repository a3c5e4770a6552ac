//! Softmax and its logarithm.

use crate::Cpu;
use crate::elementwise::Conversion;
use crate::math::{self, Floats, Real};
use crate::memory::expect;
use crate::reference::computed_as;
use crate::simd::{FOLD_ROWS, dispatch, fold_lanes, load_partial, prefetch, store_partial};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use opsmith_model::{DType, Error, Result, Tensor, bail};

/// The vectors that are summed before they join a row's total, which keeps long sums accurate.
const RUN: usize = 128;

/// The most elements in a group of rows, which is read three times and so should stay in the L1 cache.
const GROUP_LEN: usize = 2048;

/// Softmax or log-softmax over the last axis, planned for a float dtype and a shape.
///
/// A row that has a NaN or `inf`, or nothing but `-inf`, gives NaN throughout.
pub struct Softmax {
    dtype: DType,
    len: usize,
    row_len: usize,
    log: bool,
    before: Option<Conversion>,
    after: Option<Conversion>,
}

impl Softmax {
    /// Plans `exp(x) / sum(exp(x))`.
    pub fn new(dtype: DType, shape: &[usize]) -> Result<Self> {
        if !dtype.is_float() {
            return Err(Error::not_implemented(format_args!("softmax of {dtype}")));
        }
        let Some(&row_len) = shape.last() else { bail!("softmax needs at least one dimension") };
        let (len, wide) = (Tensor::checked_len(dtype, shape)?, computed_as(dtype));
        let (before, after) =
            (Conversion::cast(dtype, wide, len)?, Conversion::cast(wide, dtype, len)?);
        Ok(Self { dtype, len, row_len, log: false, before, after })
    }

    /// Plans `x - log(sum(exp(x)))`.
    pub fn log(dtype: DType, shape: &[usize]) -> Result<Self> {
        Ok(Self { log: true, ..Self::new(dtype, shape)? })
    }

    /// Writes every element of `output`, which needs the input's dtype and size.
    pub fn run(&self, cpu: &Cpu, input: &Tensor, output: &mut Tensor) -> Result<()> {
        expect(input, self.dtype, self.len)?;
        expect(output, self.dtype, self.len)?;
        Conversion::before(&self.before, cpu, input.bytes(), |from| {
            Conversion::after(&self.after, cpu, output.bytes_mut()?, |to| {
                self.fill(cpu, from, to);
                Ok(())
            })
        })
    }

    /// Computes whole rows, in the dtype that they are computed in.
    pub(crate) fn fill(&self, cpu: &Cpu, from: &[u8], to: &mut [u8]) {
        match self.dtype {
            DType::F64 => self.rows::<f64>(cpu, cast_slice(from), cast_slice_mut(to)),
            _ => self.rows::<f32>(cpu, cast_slice(from), cast_slice_mut(to)),
        }
    }

    fn rows<T: Real>(&self, cpu: &Cpu, from: &[T], to: &mut [T]) {
        let cost = 5 + 40 / self.row_len.max(1);
        cpu.for_each_chunk(to, self.row_len, cost, |start, to| {
            dispatch!(cpu.level(), simd => self.groups(T::Native::splat(simd, T::LEAST), &from[start..], to));
        });
    }

    /// Takes several rows through each phase together, which hides the latency of short ones. `least`
    /// is full of `-inf`.
    #[inline(always)]
    fn groups<S: Simd, V: Floats<S>>(&self, least: V, from: &[V::Element], to: &mut [V::Element]) {
        let (simd, len) = (least.token(), self.row_len);
        let rows =
            if to.len() == len { 1 } else { (GROUP_LEN / len).clamp(1, FOLD_ROWS.min(V::LEN)) };
        let whole = (len - 1) / V::LEN * V::LEN;
        // Each row's last vector, which may be partial, is stored only once.
        let (mut lasts, mut partial) = ([least; FOLD_ROWS], [least; FOLD_ROWS]);
        for (from, to) in from.chunks(rows * len).zip(to.chunks_mut(rows * len)) {
            let rows = if to.len() == rows * len { rows } else { to.len() / len };
            for row in 0..rows {
                let (body, last) = from[row * len..][..len].split_at(whole);
                lasts[row] = load_partial(last, least);
                partial[row] = largest(body, lasts[row]);
            }
            let most = fold_lanes!(partial, rows, |a, b| a.max(b));

            for row in 0..rows {
                let (most, body) = (V::splat(simd, most[row]), row * len..row * len + whole);
                lasts[row] -= most;
                partial[row] = exponentials(&from[body.clone()], most, &mut to[body], rows * len);
            }
            let groups = lasts.as_chunks_mut::<{ math::GROUP }>().0.iter_mut();
            for (lasts, partial) in groups.zip(partial[..rows].chunks_mut(math::GROUP)) {
                let exps = math::exp_bounded(*lasts);
                for (sum, exp) in partial.iter_mut().zip(exps) {
                    *sum += exp;
                }
                if !self.log {
                    *lasts = exps;
                }
            }
            let total = fold_lanes!(partial, rows, |a, b| a + b);

            let norm = if self.log { math::log([total])[0] } else { total.recip() };
            for row in 0..rows {
                let (most, norm) = (V::splat(simd, most[row]), V::splat(simd, norm[row]));
                let (body, last) = to[row * len..][..len].split_at_mut(whole);
                let body = body.chunks_exact_mut(V::LEN);
                if self.log {
                    for (to, x) in body.zip(from[row * len..].chunks_exact(V::LEN)) {
                        (V::from_slice(simd, x) - most - norm).store_slice(to);
                    }
                    store_partial(lasts[row] - norm, last);
                } else {
                    for to in body {
                        (V::from_slice(simd, to) * norm).store_slice(to);
                    }
                    store_partial(lasts[row] * norm, last);
                }
            }
        }
    }
}

/// The largest in each lane of `first` and whole vectors. A NaN may be missed, but it reaches the sum.
#[inline(always)]
fn largest<S: Simd, V: Floats<S>>(items: &[V::Element], mut first: V) -> V {
    let (simd, blocks) = (first.token(), items.chunks_exact(4 * V::LEN));
    for x in blocks.remainder().chunks_exact(V::LEN) {
        first = first.max(V::from_slice(simd, x));
    }
    for block in blocks {
        let mut x = [first; 4];
        for at in 0..4 {
            x[at] = V::from_slice(simd, &block[at * V::LEN..][..V::LEN]);
        }
        first = first.max(x[0].max(x[1]).max(x[2].max(x[3])));
    }
    first
}

/// Stores `exp(x - most)` for whole vectors and sums it in each lane. Meanwhile, it fetches the memory
/// that lies `ahead`.
#[inline(always)]
fn exponentials<S: Simd, V: Floats<S>>(
    from: &[V::Element],
    most: V,
    to: &mut [V::Element],
    ahead: usize,
) -> V {
    let mut total = most.all(0.0);
    for (from, to) in from.chunks(RUN * V::LEN).zip(to.chunks_mut(RUN * V::LEN)) {
        let done = from.len() / (math::GROUP * V::LEN) * (math::GROUP * V::LEN);
        let (to, rest) = to.split_at_mut(done);
        total += in_groups::<S, V, { math::GROUP }>(from, most, to, ahead);
        total += in_groups::<S, V, 1>(&from[done..], most, rest, ahead);
    }
    total
}

/// [`exponentials`] for `N` vectors at a time.
#[inline(always)]
fn in_groups<S: Simd, V: Floats<S>, const N: usize>(
    from: &[V::Element],
    most: V,
    to: &mut [V::Element],
    ahead: usize,
) -> V {
    let mut sum = most.all(0.0);
    for (from, to) in from.chunks_exact(N * V::LEN).zip(to.chunks_exact_mut(N * V::LEN)) {
        let mut shifted = [most; N];
        for (shifted, x) in shifted.iter_mut().zip(from.chunks_exact(V::LEN)) {
            prefetch(x.as_ptr().wrapping_add(ahead));
            *shifted = V::from_slice(most.token(), x) - most;
        }
        for (exp, to) in math::exp_bounded(shifted).iter().zip(to.chunks_exact_mut(V::LEN)) {
            prefetch(to.as_ptr().wrapping_add(ahead));
            exp.store_slice(to);
            sum += *exp;
        }
    }
    sum
}
