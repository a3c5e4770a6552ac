//! Copies from a strided view of a tensor.

mod transpose;
mod walk;

pub(crate) use transpose::Transpose;
pub(crate) use walk::Walk;

use crate::axes::{Axis, collapse, offset};
use crate::memory::{Disjoint, LINE, expect, output_bytes};
use crate::operand::Part;
use crate::{Cpu, View};
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use opsmith_model::{BString, DType, Result, Tensor, ensure};
use std::ops::Range;

/// The side of the squares that a transpose is cut into.
const SQUARE: usize = 128;

/// Smaller matrices are transposed one element at a time.
const MIN_PLANE: usize = 64;

/// A copy of the elements of a [`View`], in row-major order, for tensors of any dtype.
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
    are_rows_outermost: bool,
}

impl StridedCopy {
    /// Plans the copy of the elements at `offset + index · strides`, for each index into `shape`.
    /// Strides count elements, and may be negative or 0.
    pub fn new(shape: &[usize], offset: usize, strides: &[isize]) -> Result<Self> {
        ensure!(shape.len() == strides.len(), "strides {strides:?} do not fit shape {shape:?}");
        let axes = shape.iter().copied().zip(strides.iter().copied()).collect();
        Self::of(&View { source_len: usize::MAX, offset: offset as isize, axes })
    }

    /// Plans the copy of a view.
    pub fn of(view: &View) -> Result<Self> {
        let (needed, shape) = (view.needed()?, view.shape());
        let mut axes = collapse(&shape, &[view.strides(), View::of(&shape).strides()]);
        let contiguous = axes.iter().position(|axis| axis.strides[0] == 1);
        let method = match (contiguous, axes.last()) {
            (Some(at), Some(last))
                if last.strides[0] > 1 && axes[at].len * last.len >= MIN_PLANE =>
            {
                let (columns, rows) = (axes.remove(axes.len() - 1), axes.remove(at));
                Method::Transpose(Planes {
                    outer: axes,
                    rows,
                    columns,
                    are_rows_outermost: at == 0,
                })
            }
            _ => Method::Walk(Walk::new(axes.iter().map(|axis| (axis.len, axis.strides[0])))),
        };
        Ok(Self { offset: view.offset as usize, len: shape.iter().product(), needed, method })
    }

    /// Plans the copy whose dimension `i` is dimension `permutation[i]` of an input of `shape`.
    pub fn transpose(shape: &[usize], permutation: &[usize]) -> Result<Self> {
        let rank = shape.len();
        ensure!(
            permutation.len() == rank && (0..rank).all(|dim| permutation.contains(&dim)),
            "{permutation:?} is not a permutation of {rank} dimensions"
        );
        let permuted = |axes: &[_]| Vec::from_iter(permutation.iter().map(|&dim| axes[dim]));
        Self::of(&View::of(shape).map(permuted))
    }

    /// Plans the copy that broadcasts shape `from` to shape `to`.
    pub fn broadcast(from: &[usize], to: &[usize]) -> Result<Self> {
        Self::of(&View::of(from).broadcast(to)?)
    }

    /// Writes every element of `output`, which needs the input's dtype and the planned size.
    #[allow(unsafe_code)]
    pub fn run(&self, cpu: &Cpu, input: &Tensor, output: &mut Tensor) -> Result<()> {
        let (dtype, needed) = (input.dtype(), self.needed);
        ensure!(input.len() >= needed, "the copy reads {needed} elements of {:?}", input.shape());
        if dtype == DType::String {
            expect(output, dtype, self.len)?;
            let (from, to) = (input.elements()?, output.elements_mut()?);
            self.copy::<BString>(cpu, (from, 0), Part::WHOLE, to);
            return Ok(());
        }
        // SAFETY: a tensor of `bool` gets only the bytes of another.
        let (from, to) = ((input.bytes(), 0), unsafe { output_bytes(output, dtype, self.len)? });
        // Dtypes that are not numbers are held as bytes, which need not be aligned.
        match dtype.size() {
            size if size == 1 || dtype.is_float() || dtype.is_int() => {
                self.fill_numbers(cpu, size, from, Part::WHOLE, to);
            }
            2 => self.copy_as::<[u8; 2]>(cpu, from, Part::WHOLE, to),
            4 => self.copy_as::<[u8; 4]>(cpu, from, Part::WHOLE, to),
            8 => self.copy_as::<[u8; 8]>(cpu, from, Part::WHOLE, to),
            _ => self.copy_as::<[u8; 16]>(cpu, from, Part::WHOLE, to),
        }
        Ok(())
    }

    /// Fills `to` with a part of the output, in numbers of `size` bytes.
    pub(crate) fn fill_numbers(
        &self,
        cpu: &Cpu,
        size: usize,
        from: Present<'_, u8>,
        part: Part,
        to: &mut [u8],
    ) {
        match size {
            1 => self.copy(cpu, from, part, to),
            2 => self.copy_as::<u16>(cpu, from, part, to),
            4 => self.copy_as::<u32>(cpu, from, part, to),
            _ => self.copy_as::<u64>(cpu, from, part, to),
        }
    }

    fn copy_as<T: Transpose + Pod>(
        &self,
        cpu: &Cpu,
        from: Present<'_, u8>,
        part: Part,
        to: &mut [u8],
    ) {
        self.copy::<T>(cpu, (cast_slice(from.0), from.1), part, cast_slice_mut(to));
    }

    fn copy<T: Transpose>(
        &self,
        cpu: &Cpu,
        (from, absent): Present<'_, T>,
        part: Part,
        to: &mut [T],
    ) {
        let (offset, skipped) = (self.offset.wrapping_sub(absent), part.of(self.len).start);
        match &self.method {
            _ if to.is_empty() => {}
            Method::Walk(walk) => cpu.for_each_chunk(to, LINE, 1, |start, to| {
                walk.gather(from, offset, skipped + start, to)
            }),
            Method::Transpose(planes) => planes.copy(cpu, from, offset, part, to),
        }
    }
}

/// Some elements of a tensor, and how many come before them.
type Present<'a, T> = (&'a [T], usize);

/// The most parts that the copy of `view` can be cut into.
pub(crate) fn parts(view: &View) -> usize {
    collapse(&view.shape(), &[view.strides()]).first().map_or(1, |axis| axis.len)
}

impl Planes {
    #[allow(unsafe_code)]
    fn copy<T: Transpose>(&self, cpu: &Cpu, from: &[T], start: usize, part: Part, to: &mut [T]) {
        let (Self { outer, columns, .. }, planes) =
            (self, self.outer.iter().map(|it| it.len).product());
        let (planes, rows) = match self.are_rows_outermost {
            true => (0..planes, part.of(self.rows.len)),
            false => (part.of(planes), 0..self.rows.len),
        };
        let (from_stride, to_stride) = (columns.strides[0] as usize, self.rows.strides[1] as usize);
        let skipped = offset(outer, 1, planes.start) as usize + rows.start * to_stride;
        let (down, across) = (rows.len().div_ceil(SQUARE), columns.len.div_ceil(SQUARE));
        let squares = planes.len() * down * across;
        let (cost, to) = (2 * to.len() / squares, Disjoint::new(to));
        cpu.for_each_range(squares, 1, cost, |squares: Range<usize>| {
            for square in squares {
                let plane = planes.start + square / across / down;
                let row = rows.start + square / across % down * SQUARE;
                let column = square % across * SQUARE;
                let size = [SQUARE.min(rows.end - row), SQUARE.min(columns.len - column)];
                let source = start.wrapping_add_signed(offset(outer, 0, plane));
                let target = offset(outer, 1, plane) as usize + row * to_stride + column - skipped;
                // SAFETY: the squares do not overlap, and each is visited once.
                let to = unsafe { to.rectangle(target, size, to_stride) };
                let from = &from[source.wrapping_add(column * from_stride + row)..];
                T::transpose(cpu.level(), from, from_stride, to);
            }
        });
    }
}
