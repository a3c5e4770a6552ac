//! Reductions over any set of axes.
//!
//! Each pass combines chunks of one run of adjacent axes. A long axis takes several passes, which
//! makes its sum a tree: the error grows with the logarithm of the length, and threads can share the
//! work without changing the order of additions.

mod kernels;

use crate::Cpu;
use crate::elementwise::Conversion;
use crate::memory::{expect, output_bytes, with_scratch};
use crate::reference::computed_as;
use crate::simd::{with_lane, with_wrapping};
use kernels::{Add, Greater, Kernel, Lesser, Multiply};
use opsmith_model::body::{Binary, Scalar, Term};
use opsmith_model::{DType, Error, Result, Tensor, ensure};

/// The elements that a pass combines along a row, spread over the lanes of four vectors.
const ROW_CHUNK: usize = 4096;

/// The elements that a pass combines down a column, one after another.
const COLUMN_CHUNK: usize = 128;

/// A way to combine elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// The sum; 0 of nothing. Integers wrap.
    Sum,
    /// The product; 1 of nothing. Integers wrap.
    Product,
    /// The mean; NaN of nothing. Integers are summed in 64 bits, round towards zero, and give 0 of
    /// nothing.
    Mean,
    /// The largest, or NaN if there is one; the least value of the dtype, or -inf, of nothing.
    Max,
    /// The smallest, or NaN if there is one; the greatest value of the dtype, or inf, of nothing.
    Min,
    /// Whether every `bool` is true.
    All,
    /// Whether some `bool` is true.
    Any,
}

/// A [`Reduction`], planned for a dtype, a shape and its axes.
pub struct Reduce {
    dtype: DType,
    /// The elements in the input and in the output.
    lens: [usize; 2],
    /// The bytes in an element that the passes work on.
    size: usize,
    kernel: Kernel,
    before: Option<Conversion>,
    passes: Vec<Pass>,
    after: Option<Conversion>,
}

/// Turns shape `[outer, len, inner]` into `[outer, chunks, inner]`.
struct Pass {
    outer: usize,
    len: usize,
    inner: usize,
    chunk: usize,
}

impl Pass {
    fn chunks(&self) -> usize {
        self.len.div_ceil(self.chunk).max(1)
    }
}

impl Reduce {
    /// Plans to reduce `axes`, in any order, of a tensor of `shape`.
    pub fn new(
        reduction: Reduction,
        dtype: DType,
        shape: &[usize],
        axes: &[usize],
    ) -> Result<Self> {
        use Reduction::*;
        let logical = matches!(reduction, All | Any);
        if !(if logical { dtype == DType::Bool } else { dtype.is_float() || dtype.is_int() }) {
            return Err(Error::not_implemented(format_args!("{reduction:?} of {dtype}")));
        }
        ensure!(
            axes.iter().all(|&axis| axis < shape.len()),
            "shape {shape:?} has no axes {axes:?}"
        );
        let input_len = Tensor::checked_len(dtype, shape)?;
        let len_where = |reduced| -> usize {
            let dims = shape.iter().enumerate().filter(|(dim, _)| axes.contains(dim) == reduced);
            dims.map(|(_, &len)| len).product()
        };
        let (count, len) = (len_where(true), len_where(false));

        let wide = match reduction {
            Mean if DType::SIGNED.contains(&dtype) => DType::I64,
            Mean | Product if dtype.is_int() => DType::U64,
            _ => computed_as(dtype),
        };
        let kernel: Kernel = match (reduction, wide) {
            (Sum | Mean, _) => with_wrapping!(wide, T => kernels::run::<T, Add>),
            (Product, DType::F32) => kernels::run::<f32, Multiply>,
            (Product, DType::F64) => kernels::run::<f64, Multiply>,
            (Product, _) => kernels::run::<u64, Multiply>,
            (All, _) => kernels::run::<u8, Multiply>,
            (Max | Any, _) => with_lane!(wide, T => kernels::run::<T, Greater>),
            (Min, _) => with_lane!(wide, T => kernels::run::<T, Lesser>),
        };
        let after = match reduction {
            Mean => Some(Conversion::new(wide, dtype, len, |formula, sum| {
                let count = if dtype.is_int() { count.max(1) } else { count };
                let count = formula.push(wide, Term::Const(Scalar::Int(count as i64)));
                formula.push(wide, Term::Binary(Binary::Div, sum, count))
            })?),
            _ => Conversion::cast(wide, dtype, len)?,
        };
        let passes = match count {
            0 | 1 => vec![Pass { outer: 1, len: count, inner: len, chunk: 1 }],
            _ => passes(shape, axes),
        };
        let before = Conversion::cast(dtype, wide, input_len)?;
        Ok(Self { dtype, lens: [input_len, len], size: wide.size(), kernel, before, passes, after })
    }

    /// Writes every element of `output`, whose shape may keep the reduced axes or drop them.
    #[allow(unsafe_code)]
    pub fn run(&self, cpu: &Cpu, input: &Tensor, output: &mut Tensor) -> Result<()> {
        expect(input, self.dtype, self.lens[0])?;
        // SAFETY: products and maxima of 0 and 1 are 0 or 1, and so are their identities.
        let output = unsafe { output_bytes(output, self.dtype, self.lens[1])? };
        if output.is_empty() {
            return Ok(());
        }
        Conversion::before(&self.before, cpu, input.bytes(), |from| {
            Conversion::after(&self.after, cpu, output, |to| {
                self.apply(cpu, &self.passes, from, to)
            })
        })
    }

    fn apply(&self, cpu: &Cpu, passes: &[Pass], from: &[u8], to: &mut [u8]) -> Result<()> {
        let (pass, rest) = passes.split_first().expect("a reduction has a pass");
        if rest.is_empty() {
            (self.kernel)(cpu, pass, from, to);
            return Ok(());
        }
        with_scratch(pass.outer * pass.chunks() * pass.inner * self.size, |partial| {
            (self.kernel)(cpu, pass, from, partial);
            self.apply(cpu, rest, partial, to)
        })
    }
}

/// Reduces the longest run of axes first, which leaves the least for later passes.
fn passes(shape: &[usize], axes: &[usize]) -> Vec<Pass> {
    let mut runs: Vec<(usize, bool)> = Vec::new();
    for (dim, &len) in shape.iter().enumerate().filter(|&(_, &len)| len != 1) {
        match runs.last_mut() {
            Some((run, reduced)) if *reduced == axes.contains(&dim) => *run *= len,
            _ => runs.push((len, axes.contains(&dim))),
        }
    }
    let mut passes = Vec::new();
    while let Some(at) =
        (0..runs.len()).filter(|&at| runs[at].1 && runs[at].0 > 1).max_by_key(|&at| runs[at].0)
    {
        let [outer, inner] =
            [&runs[..at], &runs[at + 1..]].map(|runs| runs.iter().map(|run| run.0).product());
        let chunk = if inner == 1 { ROW_CHUNK } else { COLUMN_CHUNK };
        let pass = Pass { outer, len: runs[at].0, inner, chunk };
        runs[at].0 = pass.chunks();
        passes.push(pass);
    }
    passes
}
