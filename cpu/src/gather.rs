//! Copies the slices that indices pick.

use crate::Cpu;
use crate::memory::LINE;
use crate::simd::prefetch;
use bytemuck::{cast_slice, cast_slice_mut};
use opsmith_model::{DType, Result, Tensor, bail, ensure};

/// How many slices ahead of the copying memory is asked for.
const AHEAD: usize = 8;

/// The hardware follows on by itself after this many bytes of a slice.
const MAX_PREFETCHED: usize = 8 * LINE;

/// Picks along one axis of a tensor. The shape of the indices takes the place of that axis.
#[derive(Clone, Debug)]
pub struct Gather {
    /// The tensor as `[blocks, len, width]`.
    shape: [usize; 3],
    /// Each batch has this many indices of its own, which apply to each of this many blocks.
    batch: [usize; 2],
}

impl Gather {
    /// Plans to pick along `axis`. The first `batch` dimensions of both shapes are the same, and
    /// each position in them has its own indices.
    pub fn new(params: &[usize], indices: &[usize], axis: usize, batch: usize) -> Result<Self> {
        ensure!(
            batch <= axis && axis < params.len() && indices.starts_with(&params[..batch]),
            "indices of shape {indices:?} cannot pick along axis {axis} of shape {params:?}"
        );
        Tensor::checked_len(
            DType::U8,
            &[&params[..axis], &indices[batch..], &params[axis + 1..]].concat(),
        )?;
        let size = |dims: &[usize]| dims.iter().product();
        Ok(Self {
            shape: [size(&params[..axis]), params[axis], size(&params[axis + 1..])],
            batch: [size(&indices[batch..]), size(&params[batch..axis])],
        })
    }

    /// The number of slices in the output, and of elements in each.
    pub(crate) fn output(&self) -> [usize; 2] {
        [self.shape[0] * self.batch[0], self.shape[2]]
    }

    /// Writes every element of `output`. Fails if an index is out of range, unless it picks nothing.
    ///
    /// # Panics
    /// If a slice is shorter than planned.
    pub fn run<T: Clone + Send + Sync>(
        &self,
        cpu: &Cpu,
        params: &[T],
        indices: &Tensor,
        output: &mut [T],
    ) -> Result<()> {
        self.fill(cpu, params, Indices::of(indices.dtype(), indices.bytes())?, 0, output)
    }

    /// Like [`Gather::run`] for numbers of `size` bytes, and the slices from the `first` on.
    pub(crate) fn fill_bytes(
        &self,
        cpu: &Cpu,
        (params, size): (&[u8], usize),
        indices: Indices<'_>,
        first: usize,
        output: &mut [u8],
    ) -> Result<()> {
        match size {
            1 => self.fill(cpu, params, indices, first, output),
            2 => self.fill::<u16>(cpu, cast_slice(params), indices, first, cast_slice_mut(output)),
            4 => self.fill::<u32>(cpu, cast_slice(params), indices, first, cast_slice_mut(output)),
            _ => self.fill::<u64>(cpu, cast_slice(params), indices, first, cast_slice_mut(output)),
        }
    }

    fn fill<T: Clone + Send + Sync>(
        &self,
        cpu: &Cpu,
        params: &[T],
        indices: Indices<'_>,
        first: usize,
        output: &mut [T],
    ) -> Result<()> {
        let (width, stray) = (self.shape[2], std::sync::OnceLock::new());
        cpu.for_each_chunk(output, width, 2 + 4 / width.max(1), |start, output| {
            let first = first + start / width;
            let copied = match indices {
                Indices::Narrow(indices) => self.copy(params, indices, first, output),
                Indices::Wide(indices) => self.copy(params, indices, first, output),
            };
            copied.unwrap_or_else(|index| _ = stray.set(index));
        });
        let Some(index) = stray.get() else { return Ok(()) };
        bail!("index {index} is out of range for an axis of size {}", self.shape[1])
    }

    /// Stops at an index that is out of range.
    fn copy<T: Clone, I: Copy + Into<i64>>(
        &self,
        params: &[T],
        indices: &[I],
        first: usize,
        mut output: &mut [T],
    ) -> Result<(), i64> {
        let ([_, len, width], [chosen, blocks_in_batch]) = (self.shape, self.batch);
        let (mut block, mut skipped) = (first / chosen, first % chosen);
        let prefetched = MAX_PREFETCHED.min(width * size_of::<T>());
        while !output.is_empty() {
            let params = &params[block * len * width..][..len * width];
            let indices = &indices[block / blocks_in_batch * chosen..][skipped..chosen];
            let slices = output.split_off_mut(..output.len().min(indices.len() * width));
            let slices = slices.expect("they are no longer than the rest");
            let row =
                |index: i64| usize::try_from(index).ok().filter(|&row| row < len).ok_or(index);
            if width == 1 {
                for (slot, &index) in slices.iter_mut().zip(indices) {
                    slot.clone_from(&params[row(index.into())?]);
                }
            } else {
                for (at, slice) in slices.chunks_exact_mut(width).enumerate() {
                    let later = indices.get(at + AHEAD).map_or(0, |&index| index.into() as usize);
                    let later = params.as_ptr().wrapping_add(later.wrapping_mul(width));
                    (0..prefetched)
                        .step_by(LINE)
                        .for_each(|at| prefetch(later.wrapping_byte_add(at)));
                    slice.clone_from_slice(&params[row(indices[at].into())? * width..][..width]);
                }
            }
            (block, skipped) = (block + 1, 0);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub enum Indices<'a> {
    Narrow(&'a [i32]),
    Wide(&'a [i64]),
}

impl<'a> Indices<'a> {
    pub fn of(dtype: DType, bytes: &'a [u8]) -> Result<Self> {
        match dtype {
            DType::I32 => Ok(Self::Narrow(cast_slice(bytes))),
            DType::I64 => Ok(Self::Wide(cast_slice(bytes))),
            _ => bail!("indices must be i32 or i64, not {dtype}"),
        }
    }
}
