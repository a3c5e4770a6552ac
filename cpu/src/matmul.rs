//! Matrix products, with a fused element-wise epilogue.

mod blocks;
mod epilogue;
mod kernel;
mod pack;

pub use pack::Packed;

use crate::axes::{Axis, broadcast_strides, collapse};
use crate::elementwise::Conversion;
use crate::memory::expect;
use crate::reference::computed_as;
use crate::simd::with_wrapping;
use crate::{Cpu, Windows};
use blocks::Job;
use bytemuck::{cast_slice, cast_slice_mut};
use epilogue::Epilogue;
use kernel::Multiply;
use opsmith_model::body::Formula;
use opsmith_model::{DType, Error, Result, Shape, Tensor, bail, ensure};
use pack::Layout;

/// A product of matrices, or of batches of them, planned for a dtype and shapes.
///
/// `f16` and `bf16` are multiplied and summed in `f32`. Integers wrap.
pub struct MatMul {
    dtype: DType,
    shape: Vec<usize>,
    /// The number of products, and the axes that pick the operands of each.
    matrices: usize,
    batch: Vec<Axis>,
    m: usize,
    /// The number of right matrices, their rows and their columns.
    b_size: [usize; 3],
    a_len: usize,
    transpose_a: bool,
    /// In a convolution, what makes the left matrices of its images.
    windows: Option<Windows>,
    transpose_b: bool,
    widen: [Option<Conversion>; 2],
    epilogue: Epilogue,
}

/// The right operand of a [`MatMul`].
#[derive(Clone, Copy)]
pub enum Rhs<'a> {
    /// A tensor of the planned shape.
    Tensor(&'a Tensor),
    /// Such a tensor, packed with the planned transposition.
    Packed(&'a Packed),
}

impl<'a> From<&'a Tensor> for Rhs<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl<'a> From<&'a Packed> for Rhs<'a> {
    fn from(packed: &'a Packed) -> Self {
        Self::Packed(packed)
    }
}

/// The batch dimensions of an operand, and the rows and columns of its matrices as they are used.
fn split_shape(dtype: DType, shape: &[usize], transposed: bool) -> Result<(&[usize], [usize; 2])> {
    if !(dtype.is_float() || dtype.is_int()) {
        return Err(Error::not_implemented(format_args!("a matrix product of {dtype}")));
    }
    let Some((batch, &[rows, columns])) = shape.split_last_chunk() else {
        bail!("a matrix has at least two dimensions, but the shape is {shape:?}")
    };
    Ok((batch, if transposed { [columns, rows] } else { [rows, columns] }))
}

impl MatMul {
    /// Plans the product of the matrices in the last two dimensions of shapes `a` and `b`, each
    /// transposed first if so flagged. The other dimensions broadcast.
    pub fn new(dtype: DType, a: &[usize], b: &[usize], transposed: [bool; 2]) -> Result<Self> {
        let (a_batch, [m, k]) = split_shape(dtype, a, transposed[0])?;
        let (b_batch, [b_rows, n]) = split_shape(dtype, b, transposed[1])?;
        let batch =
            Shape::of(a_batch).broadcast(&Shape::of(b_batch)).and_then(|batch| batch.sizes());
        let Some(batch) = batch.filter(|_| k == b_rows) else {
            bail!("matrices of shapes {a:?} and {b:?} cannot be multiplied")
        };
        let shape = [&batch[..], &[m, n]].concat();
        Tensor::checked_len(dtype, &shape)?;
        let (a_len, b_len) = (Tensor::checked_len(dtype, a)?, Tensor::checked_len(dtype, b)?);
        let widen = |len| Conversion::cast(dtype, computed_as(dtype), len);

        let (matrices, b_matrices) = (batch.iter().product(), b_batch.iter().product());
        let strides = [broadcast_strides(a_batch, &batch)?, broadcast_strides(b_batch, &batch)?];
        let transpose_a = transposed[0] && m > 1 && k > 1;
        // Left matrices that share a right one are the rows of one tall matrix.
        let (matrices, batch, m) = match b_matrices {
            1 if !transpose_a => (1, Vec::new(), matrices * m),
            _ => (matrices, collapse(&batch, &strides), m),
        };
        Ok(Self {
            dtype,
            matrices,
            batch,
            m,
            b_size: [b_matrices, k, n],
            a_len,
            transpose_a,
            windows: None,
            transpose_b: transposed[1],
            widen: [widen(a_len)?, widen(b_len)?],
            epilogue: Epilogue::none(dtype, &shape)?,
            shape,
        })
    }

    /// Plans a convolution. The left operand holds images, whose channels divide into `groups`.
    /// The right one has a matrix for each group, with a row for each tap and channel of a window,
    /// and `outputs` columns.
    ///
    /// With one group the product holds images; with more, a matrix of pixels for each.
    pub fn convolution(
        dtype: DType,
        windows: Windows,
        groups: usize,
        outputs: usize,
    ) -> Result<Self> {
        let channels = windows.channels();
        let divides = groups > 0 && channels.is_multiple_of(groups);
        ensure!(divides, "{channels} channels do not divide into {groups} groups");
        let (m, k, a_len) =
            (windows.count(), windows.taps() * channels / groups, windows.input_len());
        // The left matrices are never whole in memory, so no limit applies to them.
        let plan = Self::new(dtype, &[groups, 1, k], &[groups, k, outputs], [false; 2])?;
        let shape = if groups == 1 { windows.shape(outputs) } else { vec![groups, m, outputs] };
        Tensor::checked_len(dtype, &shape)?;
        let [_, widen_b] = plan.widen;
        Ok(Self {
            m,
            a_len,
            windows: (groups > 1 || !windows.are_pixels()).then_some(windows),
            widen: [Conversion::cast(dtype, computed_as(dtype), a_len)?, widen_b],
            epilogue: Epilogue::none(dtype, &shape)?,
            shape,
            ..plan
        })
    }

    /// The shape of the product, and of every output.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Gives the outputs of `formula` instead of the product, which is its input 0. Its inputs from 1
    /// on have the shapes in `inputs`, which broadcast to that of the product.
    pub fn with_epilogue(self, formula: &Formula, inputs: &[&[usize]]) -> Result<Self> {
        Ok(Self { epilogue: Epilogue::new(self.dtype, &self.shape, formula, inputs)?, ..self })
    }

    /// Writes every element of `outputs`. With no epilogue, there are no `inputs` and one output.
    pub fn run(
        &self,
        cpu: &Cpu,
        a: &Tensor,
        b: Rhs<'_>,
        inputs: &[&Tensor],
        outputs: &mut [Tensor],
    ) -> Result<()> {
        expect(a, self.dtype, self.a_len)?;
        let (b_bytes, widen_b) = match b {
            Rhs::Tensor(b) => {
                expect(b, self.dtype, self.b_size.iter().product())?;
                (b.bytes(), &self.widen[1])
            }
            Rhs::Packed(b) => {
                ensure!(
                    b.dtype == self.dtype && b.size == self.b_size,
                    "the packed operand is not the planned one"
                );
                (b.panels.as_slice(), &None)
            }
        };
        Conversion::before(&self.widen[0], cpu, a.bytes(), |a| {
            Conversion::before(widen_b, cpu, b_bytes, |b_bytes| {
                with_wrapping!(computed_as(self.dtype), T => {
                    self.multiply::<T>(cpu, b, [a, b_bytes].map(cast_slice), inputs, outputs)
                })
            })
        })
    }

    #[allow(unsafe_code)]
    fn multiply<T: Multiply>(
        &self,
        cpu: &Cpu,
        rhs: Rhs<'_>,
        [a, b]: [&[T]; 2],
        inputs: &[&Tensor],
        outputs: &mut [Tensor],
    ) -> Result<()> {
        let [_, k, n] = self.b_size;
        let (packed, level) = match rhs {
            Rhs::Tensor(_) => (false, cpu.level()),
            Rhs::Packed(packed) => (true, packed.level),
        };
        let layout = Layout::new(level, size_of::<T>(), [k, n], self.transpose_b);
        let job = Job { plan: self, layout, a, b, packed, bias: None, relu: false };
        match self.epilogue {
            Epilogue::Simple { bias, relu } => {
                let (planned, given) = ((usize::from(bias), 1), (inputs.len(), outputs.len()));
                ensure!(
                    planned == given,
                    "expected {planned:?} inputs and outputs, found {given:?}"
                );
                inputs.iter().try_for_each(|bias| expect(bias, self.dtype, n))?;
                expect(&outputs[0], self.dtype, self.matrices * self.m * n)?;
                let bias = inputs.first().map(|bias| cast_slice(bias.bytes()));
                Job { bias, relu, ..job }.store(cpu, cast_slice_mut(outputs[0].bytes_mut()?))
            }
            Epilogue::Formula(ref formula) => {
                // SAFETY: the bases are those of the checked tensors, which are borrowed throughout.
                formula.bind(cpu, 1, inputs, outputs, |stage, bases| unsafe {
                    job.finish(cpu, stage, bases)
                })
            }
        }
    }
}
