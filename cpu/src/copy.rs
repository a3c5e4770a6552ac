//! Copies from a strided view of a tensor.

mod transpose;
mod walk;

pub(crate) use transpose::Transpose;
pub(crate) use walk::Walk;

use crate::Cpu;
use crate::axes::{Axis, broadcast_strides, collapse, offset};
use crate::memory::{Disjoint, LINE, expect, output_bytes};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use opsmith_model::{BString, DType, Result, Tensor, ensure};
use std::ops::Range;

/// The side of the squares that a transpose is cut into.
const SQUARE: usize = 128;

/// Smaller matrices are transposed one element at a time.
const MIN_PLANE: usize = 64;

/// A copy of the elements at `offset + index · strides`, for each index into a shape, in row-major
/// order. It serves to transpose, slice, reverse, tile and broadcast tensors of any dtype.
pub struct StridedCopy {
    offset: usize,
    len: usize,
    /// The elements that the input must have.
    needed: usize,
    method: Method,
}

enum Method {
    Walk(Walk),
    /// For when the output's rows run across the input's.
    Transpose(Planes),
}

/// Matrices to transpose. Axes have the input's stride and then the output's.
struct Planes {
    outer: Vec<Axis>,
    rows: Axis,
    columns: Axis,
}

impl StridedCopy {
    /// Plans the copy. Strides count elements, and may be negative or 0.
    pub fn new(shape: &[usize], offset: usize, strides: &[isize]) -> Result<Self> {
        ensure!(shape.len() == strides.len(), "strides {strides:?} do not fit shape {shape:?}");
        let len = Tensor::checked_len(DType::U8, shape)?;
        let reaches = shape.iter().zip(strides).map(|(&len, &by)| (len as i128 - 1) * by as i128);
        let reach = |side: fn(i128, i128) -> i128| {
            reaches.clone().fold(offset as i128, |end, by| end.saturating_add(side(by, 0)))
        };
        let (first, last) = if len == 0 { (0, -1) } else { (reach(i128::min), reach(i128::max)) };
        ensure!(
            first >= 0 && last < isize::MAX as i128,
            "strides {strides:?} from element {offset} leave the tensor, over shape {shape:?}"
        );

        let mut axes = collapse(shape, &[strides.to_vec(), broadcast_strides(shape, shape)?]);
        let contiguous = axes.iter().position(|axis| axis.strides[0] == 1);
        let method = match (contiguous, axes.last()) {
            (Some(at), Some(last))
                if last.strides[0] > 1 && axes[at].len * last.len >= MIN_PLANE =>
            {
                let (columns, rows) = (axes.remove(axes.len() - 1), axes.remove(at));
                Method::Transpose(Planes { outer: axes, rows, columns })
            }
            _ => Method::Walk(Walk::new(axes.iter().map(|axis| (axis.len, axis.strides[0])))),
        };
        Ok(Self { offset, len, needed: (last + 1) as usize, method })
    }

    /// Plans the copy whose dimension `i` is dimension `permutation[i]` of an input of `shape`.
    pub fn transpose(shape: &[usize], permutation: &[usize]) -> Result<Self> {
        let rank = shape.len();
        ensure!(
            permutation.len() == rank && (0..rank).all(|dim| permutation.contains(&dim)),
            "{permutation:?} is not a permutation of {rank} dimensions"
        );
        let strides = broadcast_strides(shape, shape)?;
        let (shape, strides): (Vec<_>, Vec<_>) =
            permutation.iter().map(|&dim| (shape[dim], strides[dim])).unzip();
        Self::new(&shape, 0, &strides)
    }

    /// Plans the copy that broadcasts shape `from` to shape `to`.
    pub fn broadcast(from: &[usize], to: &[usize]) -> Result<Self> {
        Self::new(to, 0, &broadcast_strides(from, to)?)
    }

    /// Writes every element of `output`, which needs the input's dtype and the planned size.
    #[allow(unsafe_code)]
    pub fn run(&self, cpu: &Cpu, input: &Tensor, output: &mut Tensor) -> Result<()> {
        let (dtype, needed) = (input.dtype(), self.needed);
        ensure!(input.len() >= needed, "the copy reads {needed} elements of {:?}", input.shape());
        if dtype == DType::String {
            expect(output, dtype, self.len)?;
            self.copy::<BString>(cpu, input.elements()?, output.elements_mut()?);
            return Ok(());
        }
        // SAFETY: a tensor of `bool` gets only the bytes of another.
        let (from, to) = (input.bytes(), unsafe { output_bytes(output, dtype, self.len)? });
        let copy: fn(&Self, &Cpu, &[u8], &mut [u8]) =
            match (dtype.size(), dtype.is_float() || dtype.is_int()) {
                (1, _) => Self::copy::<u8>,
                (2, true) => Self::copy_as::<u16>,
                (4, true) => Self::copy_as::<u32>,
                (8, true) => Self::copy_as::<u64>,
                // Other dtypes are held as bytes, which need not be aligned.
                (2, _) => Self::copy_as::<[u8; 2]>,
                (4, _) => Self::copy_as::<[u8; 4]>,
                (8, _) => Self::copy_as::<[u8; 8]>,
                _ => Self::copy_as::<[u8; 16]>,
            };
        copy(self, cpu, from, to);
        Ok(())
    }

    fn copy_as<T: Transpose + Pod>(&self, cpu: &Cpu, from: &[u8], to: &mut [u8]) {
        self.copy::<T>(cpu, cast_slice(from), cast_slice_mut(to));
    }

    fn copy<T: Transpose>(&self, cpu: &Cpu, from: &[T], to: &mut [T]) {
        match &self.method {
            _ if to.is_empty() => {}
            Method::Walk(walk) => {
                cpu.for_each_chunk(to, LINE, 1, |skip, to| {
                    walk.gather(from, self.offset, skip, to)
                });
            }
            Method::Transpose(planes) => planes.copy(cpu, from, self.offset, to),
        }
    }
}

impl Planes {
    #[allow(unsafe_code)]
    fn copy<T: Transpose>(&self, cpu: &Cpu, from: &[T], start: usize, to: &mut [T]) {
        let Self { outer, rows, columns } = self;

        let (from_stride, to_stride) = (columns.strides[0] as usize, rows.strides[1] as usize);
        let (down, across) = (rows.len.div_ceil(SQUARE), columns.len.div_ceil(SQUARE));
        let squares = to.len() / (rows.len * columns.len) * down * across;
        let (cost, to) = (2 * to.len() / squares, Disjoint::new(to));
        cpu.for_each_range(squares, 1, cost, |squares: Range<usize>| {
            for square in squares {
                let plane = square / across / down;
                let (row, column) = (square / across % down * SQUARE, square % across * SQUARE);
                let size = [SQUARE.min(rows.len - row), SQUARE.min(columns.len - column)];
                let source = start.wrapping_add_signed(offset(outer, 0, plane));
                let target = offset(outer, 1, plane) as usize + row * to_stride + column;
                // SAFETY: the squares do not overlap, and each is visited once.
                let to = unsafe { to.rectangle(target, size, to_stride) };
                let from = &from[source + column * from_stride + row..];
                T::transpose(cpu.level(), from, from_stride, to);
            }
        });
    }
}
