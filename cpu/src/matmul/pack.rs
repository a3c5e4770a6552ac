//! The right operand, cut into panels of a few columns whose rows lie end to end.

use super::contraction::{Contraction, RIGHT};
use super::kernel::{Multiply, widths};
use super::left::Left;
use super::{adjust::Operands, winograd};
use crate::elementwise::Conversion;
use crate::memory::{Aligned, RowsMut, expect};
use crate::reference::computed_as;
use crate::simd::with_wrapping;
use crate::{Cpu, Level};
use bytemuck::cast_slice;
use opsmith_model::{DType, Result, Tensor};
use std::ops::Range;

/// A way to pack the right operand of a [`super::MatMul`]. Products with equal ones can share the
/// result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Packing {
    pub(super) dtype: DType,
    len: usize,
    /// The rows and columns of a matrix, and the distances between them.
    pub(super) size: [usize; 2],
    strides: [usize; 2],
    /// The length and stride of each axis that picks a matrix.
    pub(super) batch: Vec<[usize; 2]>,
    /// If the operand is a filter to transform for Winograd's method, the side of a tile of results.
    pub(super) winograd_side: Option<usize>,
}

impl Packing {
    pub(super) fn new(
        dtype: DType,
        len: usize,
        contraction: &Contraction,
        winograd_side: Option<usize>,
    ) -> Self {
        let ((size, strides), batch) = (matrix(contraction), batch(contraction).collect());
        Self { dtype, len, size, strides, batch, winograd_side }
    }

    /// Whether a product that is planned so can read what is packed like this.
    pub(super) fn serves(&self, dtype: DType, contraction: &Contraction, left: &Left) -> bool {
        let has_method = match left {
            Left::Channels(_) => false,
            Left::Windows(windows, _) if winograd::applies_to(windows) => true,
            _ => self.winograd_side.is_none(),
        };
        (self.dtype, (self.size, self.strides)) == (dtype, matrix(contraction))
            && batch(contraction).eq(self.batch.iter().copied())
            && has_method
    }

    /// Where a matrix starts in the tensor.
    fn start(&self, mut matrix: usize) -> usize {
        let step = |&[len, stride]: &[usize; 2]| {
            let at = matrix % len;
            matrix /= len;
            at * stride
        };
        self.batch.iter().rev().map(step).sum()
    }
}

/// The size and strides of a right matrix.
fn matrix(Contraction { k, n, .. }: &Contraction) -> ([usize; 2], [usize; 2]) {
    ([k.len, n.len], [k.strides[RIGHT], n.strides[RIGHT]])
}

fn batch(contraction: &Contraction) -> impl Iterator<Item = [usize; 2]> {
    let axes = contraction.batch.iter().map(|axis| [axis.len, axis.strides[RIGHT] as usize]);
    axes.filter(|&[_, stride]| stride > 0)
}

/// A right operand of [`super::MatMul`] in the order that the kernel reads it. Packing constant
/// weights once saves doing so in each run.
pub struct Packed {
    tensor: Tensor,
    pub(super) packing: Packing,
    pub(super) layout: Layout,
    pub(super) panels: Aligned,
}

impl Packed {
    /// Packs `b`, and keeps a share in it.
    pub fn new(cpu: &Cpu, b: &Tensor, packing: Packing) -> Result<Self> {
        let (dtype, wide) = (b.dtype(), computed_as(b.dtype()));
        expect(b, packing.dtype, packing.len)?;
        let mut layout = Layout::new(cpu.level(), wide.size(), packing.size, packing.strides);
        let mut matrices = packing.batch.iter().map(|axis| axis[0]).product();
        if let Some(side) = packing.winograd_side {
            (layout.k, matrices) = (layout.k / winograd::TAPS, winograd::points(side));
        }
        let mut panels = Aligned::zeroed(matrices * layout.packed_len() * wide.size())?;
        Conversion::before(&Conversion::cast(dtype, wide, b.len())?, cpu, b.bytes(), |b| {
            match packing.winograd_side {
                _ if b.is_empty() => {}
                Some(side) => {
                    layout.fill(cpu, matrices, panels.as_mut_slice(), &|point, columns, to| {
                        winograd::transform_filter(side, point, &layout, cast_slice(b), columns, to)
                    })
                }
                None => with_wrapping!(wide, T => {
                    layout.fill::<T>(cpu, matrices, panels.as_mut_slice(), &|matrix, columns, to| {
                        layout.pack(&cast_slice(b)[packing.start(matrix)..], 0..layout.k, columns, to)
                    })
                }),
            }
            Ok(())
        })?;
        Ok(Self { tensor: b.clone(), packing, layout, panels })
    }

    /// The tensor that was packed.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }
}

/// Writes the panel that has some columns of a matrix.
type WritePanel<'a, T> = dyn Fn(usize, Range<usize>, &mut [T]) + Sync + 'a;

/// How a matrix of `k` rows and `n` columns is cut into panels.
#[derive(Clone, Copy)]
pub struct Layout {
    pub level: Level,
    pub k: usize,
    pub n: usize,
    /// The distances between rows and between columns before packing. One of them is 1.
    pub strides: [usize; 2],
    /// The columns in a vector, to which the last panel is padded.
    pub lanes: usize,
    /// The columns in each panel but the last.
    pub width: usize,
}

impl Layout {
    #[inline]
    fn new(level: Level, size: usize, [k, n]: [usize; 2], strides: [usize; 2]) -> Self {
        let [lanes, width] = widths(level, size);
        // One column is multiplied with the lanes along it.
        Self { level, k, n, strides, lanes: if n == 1 { 1 } else { lanes }, width }
    }

    #[inline]
    pub fn of(level: Level, size: usize, contraction: &Contraction) -> Self {
        let (matrix, strides) = matrix(contraction);
        Self::new(level, size, matrix, strides)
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
        if stride > columns.len() {
            to[..rows.len() * stride].fill(T::zeroed());
        }
        let ([row, column], to) = (self.strides, RowsMut::new(to, size, stride));
        let from = &b[rows.start * row + columns.start * column..];
        match column {
            1 => T::copy(self.level, from, row, &Operands::default(), to),
            _ => T::transpose(self.level, from, column, to),
        }
    }

    /// Writes each panel of some matrices, in parallel.
    fn fill<T: Send>(&self, cpu: &Cpu, matrices: usize, to: &mut [T], write: &WritePanel<'_, T>) {
        let (&Self { k, n, width, .. }, len) = (self, self.packed_len());
        cpu.for_each_chunk(&mut to[..matrices * len], len, 1, |start, to| {
            for (matrix, to) in (start / len..).zip(to.chunks_exact_mut(len)) {
                cpu.for_each_chunk(to, k * width, 1, |start, to| {
                    for (first, to) in (start / k..).step_by(width).zip(to.chunks_mut(k * width)) {
                        write(matrix, first..n.min(first + width), to);
                    }
                });
            }
        });
    }
}
