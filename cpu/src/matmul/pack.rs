//! The right operand, cut into panels of a few columns whose rows lie end to end.

use super::kernel::{Multiply, widths};
use super::{split_shape, with_multiply};
use crate::elementwise::Conversion;
use crate::memory::{Aligned, Disjoint, RowsMut};
use crate::reference::computed_as;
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
            with_multiply!(wide, T => layout.pack_all::<T>(cpu, cast_slice(b), panels.as_mut_slice()));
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

    #[allow(unsafe_code)]
    fn pack_all<T: Multiply>(&self, cpu: &Cpu, b: &[T], to: &mut [T]) {
        let &Self { k, n, width, .. } = self;
        let (across, to) = (n.div_ceil(width), Disjoint::new(to));
        let count = b.len().checked_div(k * n).unwrap_or(0);
        cpu.for_each_range(count * across, 1, k * width, |panels| {
            for (matrix, first) in panels.map(|panel| (panel / across, panel % across * width)) {
                let columns = first..n.min(first + width);
                let start = matrix * self.packed_len() + first * k;
                // SAFETY: the panels do not overlap, and each is visited once.
                let to = unsafe { to.get(start..start + k * self.padded(columns.len())) };
                self.pack(&b[matrix * k * n..], 0..k, columns, to);
            }
        });
    }
}
