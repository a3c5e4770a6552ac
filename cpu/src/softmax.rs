//! Softmax and its logarithm.

use crate::Cpu;
use crate::elementwise::Conversion;
use crate::math::{self, Floats, Real};
use crate::memory::expect;
use crate::reference::computed_as;
use crate::simd::{dispatch, fold_lanes, load_partial, store_partial, unroll};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use opsmith_model::{DType, Error, Result, Tensor, bail};

/// The vectors that are summed before they join a row's total, which keeps long sums accurate.
const RUN: usize = 128;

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
                match self.dtype {
                    DType::F64 => self.rows::<f64>(cpu, cast_slice(from), cast_slice_mut(to)),
                    _ => self.rows::<f32>(cpu, cast_slice(from), cast_slice_mut(to)),
                }
                Ok(())
            })
        })
    }

    fn rows<T: Real>(&self, cpu: &Cpu, from: &[T], to: &mut [T]) {
        let cost = 5 + 100 / self.row_len.max(1);
        cpu.for_each_chunk(to, self.row_len, cost, |start, to| {
            let rows = from[start..].chunks(self.row_len).zip(to.chunks_mut(self.row_len));
            dispatch!(cpu.level(), simd => {
                for (from, to) in rows {
                    row(T::Native::splat(simd, T::LEAST), from, to, self.log);
                }
            });
        });
    }
}

/// `least` is full of `-inf`. The row's last vector, which may be partial, stays in a register.
#[inline(always)]
fn row<S: Simd, V: Floats<S>>(least: V, from: &[V::Element], to: &mut [V::Element], log: bool) {
    let (simd, whole) = (least.token(), (from.len() - 1) / V::LEN * V::LEN);
    let ((from, last), (to, to_last)) = (from.split_at(whole), to.split_at_mut(whole));
    let last = load_partial(last, least);

    // A NaN may be missed here, but it reaches the sum.
    let mut most = [last; 4];
    let blocks = from.chunks_exact(4 * V::LEN);
    for x in blocks.remainder().chunks_exact(V::LEN) {
        most[0] = most[0].max(V::from_slice(simd, x));
    }
    for block in blocks {
        unroll!(at in 4 => most[at] = most[at].max(V::from_slice(simd, &block[at * V::LEN..][..V::LEN])));
    }
    let most = fold_lanes!(most[0].max(most[1]).max(most[2].max(most[3])), |a, b| a.max(b));

    let last_exp = math::exp_bounded(last - most);
    let mut total = last_exp;
    for (from, to) in from.chunks(RUN * V::LEN).zip(to.chunks_mut(RUN * V::LEN)) {
        let mut sum = least.all(0.0);
        for (x, to) in from.chunks_exact(V::LEN).zip(to.chunks_exact_mut(V::LEN)) {
            let exp = math::exp_bounded(V::from_slice(simd, x) - most);
            exp.store_slice(to);
            sum += exp;
        }
        total += sum;
    }
    let total = fold_lanes!(total, |a, b| a + b);

    if log {
        let log_total = math::log(total);
        for (x, to) in from.chunks_exact(V::LEN).zip(to.chunks_exact_mut(V::LEN)) {
            (V::from_slice(simd, x) - most - log_total).store_slice(to);
        }
        store_partial(last - most - log_total, to_last);
    } else {
        let inverse = total.recip();
        for to in to.chunks_exact_mut(V::LEN) {
            (V::from_slice(simd, to) * inverse).store_slice(to);
        }
        store_partial(last_exp * inverse, to_last);
    }
}
