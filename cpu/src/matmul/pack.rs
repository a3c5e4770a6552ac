//! The right operand, cut into panels of a few columns whose rows lie end to end.

use super::kernel::{Multiply, widths};
use super::split_shape;
use crate::elementwise::Conversion;
use crate::memory::{Aligned, RowsMut};
use crate::reference::computed_as;
use crate::simd::with_wrapping;
use crate::{Cpu, Level};
use bytemuck::cast_slice;
use opsmith_model::{DType, Result, Tensor};
use std::ops::Range;

/// A right operand of [`super::MatMul`] in the order that the kernel reads it. Packing constant
/// weights once saves doing so in each run; products with any left operand can share the result.
pub struct Packed {
    pub(super) dtype: DType,
    /// The number of matrices, their rows and their columns.
    pub(super) size: [usize; 3],
    pub(super) level: Level,
    pub(super) panels: Aligned,
}

impl Packed {
    /// Packs the matrices in the last two dimensions of `b`, or their transposes.
    pub fn new(cpu: &Cpu, b: &Tensor, transposed: bool) -> Result<Self> {
        let (dtype, wide) = (b.dtype(), computed_as(b.dtype()));
        let (batch, [k, n]) = split_shape(dtype, b.shape(), transposed)?;
        let layout = Layout::new(cpu.level(), wide.size(), [k, n], transposed);
        let count: usize = batch.iter().product();
        let mut panels = Aligned::zeroed(count * layout.packed_len() * wide.size())?;
        Conversion::before(&Conversion::cast(dtype, wide, b.len())?, cpu, b.bytes(), |b| {
            with_wrapping!(wide, T => layout.pack_all::<T>(cpu, cast_slice(b), panels.as_mut_slice()));
            Ok(())
        })?;
        Ok(Self { dtype, size: [count, k, n], level: cpu.level(), panels })
    }
}

/// How a matrix of `k` rows and `n` columns is cut into panels.
#[derive(Clone, Copy)]
pub struct Layout {
    pub level: Level,
    pub k: usize,
    pub n: usize,
    pub transposed: bool,
    /// The columns in a vector, to which the last panel is padded.
    pub lanes: usize,
    /// The columns in each panel but the last.
    pub width: usize,
}

impl Layout {
    #[inline]
    pub fn new(level: Level, size: usize, [k, n]: [usize; 2], transposed: bool) -> Self {
        let [lanes, width] = widths(level, size);
        // One column is read as it lies, and is the same either way round.
        let (lanes, transposed) = if n == 1 { (1, false) } else { (lanes, transposed) };
        Self { level, k, n, transposed, lanes, width }
    }

    /// `columns`, rounded up to whole vectors.
    #[inline]
    pub fn padded(&self, columns: usize) -> usize {
        (columns + self.lanes - 1) & !(self.lanes - 1)
    }

    #[inline]
    pub fn packed_len(&self) -> usize {
        self.k * self.padded(self.n)
    }

    /// Copies the part of one panel that has these `rows` and `columns` of `b`.
    pub fn pack<T: Multiply>(
        &self,
        b: &[T],
        rows: Range<usize>,
        columns: Range<usize>,
        to: &mut [T],
    ) {
        let (size, stride) = ([rows.len(), columns.len()], self.padded(columns.len()));
        let to = &mut to[..rows.len() * stride];
        if stride > columns.len() {
            to.fill(T::zeroed());
        }
        if self.transposed {
            let from = &b[columns.start * self.k + rows.start..];
            return T::transpose(self.level, from, self.k, RowsMut::new(to, size, stride));
        }
        for (row, to) in rows.zip(to.chunks_exact_mut(stride)) {
            to[..columns.len()].copy_from_slice(&b[row * self.n..][columns.clone()]);
        }
    }

    fn pack_all<T: Multiply>(&self, cpu: &Cpu, b: &[T], to: &mut [T]) {
        let &Self { k, n, width, .. } = self;
        if b.is_empty() {
            return;
        }
        for (b, to) in b.chunks(k * n).zip(to.chunks_exact_mut(self.packed_len())) {
            cpu.for_each_chunk(to, k * width, 1, |start, to| {
                for (first, to) in (start / k..).step_by(width).zip(to.chunks_mut(k * width)) {
                    self.pack(b, 0..k, first..n.min(first + width), to);
                }
            });
        }
    }
}
