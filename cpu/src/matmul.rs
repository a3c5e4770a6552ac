//! Matrix products and convolutions, with the element-wise work before and after them.

mod adjust;
mod blocks;
mod contraction;
mod depthwise;
mod grid;
mod kernel;
mod left;
mod offsets;
mod pack;
mod patches;
mod sink;
mod winograd;

pub use adjust::Adjustment;
pub use contraction::Contraction;
pub(crate) use kernel::{Multiply, TILE_ROWS};
pub use pack::{Packed, Packing};
pub(crate) use patches::Patches;

use crate::elementwise::Conversion;
use crate::memory::{Padded, expect};
use crate::reference::computed_as;
use crate::simd::with_wrapping;
use crate::{Cpu, Elementwise, Windows};
use adjust::Operands;
use blocks::Job;
use bytemuck::cast_slice;
use contraction::LEFT;
use left::{Left, Sources};
use opsmith_model::body::Formula;
use opsmith_model::{DType, Error, Result, Tensor, bail, ensure};
use pack::Layout;
use sink::{compile_epilogue, rounding, with_sink};
use std::sync::atomic::AtomicBool;

/// A product of matrices, or of batches of them, planned for a dtype and shapes.
///
/// `f16` and `bf16` are multiplied and summed in `f32`. Integers wrap.
pub struct MatMul {
    dtype: DType,
    shape: Vec<usize>,
    columns: usize,
    contraction: Contraction,
    left: Left,
    /// The number of elements in each operand.
    lens: [usize; 2],
    widen: [Option<Conversion>; 2],
    adjustment: Adjustment,
    /// Its input 0 is the adjusted product, in the dtype that it is computed in.
    epilogue: Option<Box<Elementwise>>,
    /// The order in which the next run reads packed weights, if it has few rows.
    is_backward: Box<Padded<AtomicBool>>,
}

/// The right operand of a [`MatMul`].
#[derive(Clone, Copy)]
pub enum Rhs<'a> {
    /// A tensor of the planned shape.
    Tensor(&'a Tensor),
    /// Such a tensor, packed as [`MatMul::packing`] says.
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

impl MatMul {
    /// Plans the product of the matrices in the last two dimensions of shapes `a` and `b`, each
    /// transposed first if so flagged. The other dimensions broadcast.
    pub fn new(dtype: DType, a: &[usize], b: &[usize], transposed: [bool; 2]) -> Result<Self> {
        Self::contraction(dtype, Contraction::of_matrices(a, b, transposed)?)
    }

    /// Plans a product whose operands and result have their axes in any order.
    pub fn contraction(dtype: DType, contraction: Contraction) -> Result<Self> {
        let [a, b, shape] = contraction.shapes();
        let lens = [Tensor::checked_len(dtype, &a)?, Tensor::checked_len(dtype, &b)?];
        Self::plan(dtype, contraction, Left::Strided, lens, shape)
    }

    /// Plans a convolution. The left operand holds images, whose channels divide into `groups`.
    /// The right one has a row for each tap and channel of a group's window. Its rows, like the
    /// pixels of the result, have the `outputs` of each group in turn.
    pub fn convolution(
        dtype: DType,
        windows: Windows,
        groups: usize,
        outputs: usize,
    ) -> Result<Self> {
        let channels = windows.channels();
        let divides = groups > 0 && channels.is_multiple_of(groups);
        ensure!(divides, "{channels} channels do not divide into {groups} groups");
        let depth = windows.taps() * channels / groups;
        let lens = [windows.input_len(), Tensor::checked_len(dtype, &[depth, groups, outputs])?];
        let shape = windows.shape(groups * outputs);
        let contraction = Contraction::of_groups(groups, [windows.count(), depth, outputs]);
        let left = match (groups, outputs) {
            (1, _) if windows.are_pixels() => Left::Strided,
            (_, 1) if groups == channels && Self::is_depthwise(dtype, &windows) => {
                Left::Channels(windows)
            }
            // One column is multiplied with the lanes along the windows, which must then be copied.
            _ => {
                let patches = (outputs > 1).then(|| Patches::new(&windows, channels / groups));
                Left::Windows(windows, patches.flatten())
            }
        };
        Ok(Self { columns: groups * outputs, ..Self::plan(dtype, contraction, left, lens, shape)? })
    }

    /// Whether a convolution of each channel of these windows on its own has a quick kernel.
    pub fn is_depthwise(dtype: DType, windows: &Windows) -> bool {
        computed_as(dtype) == DType::F32 && depthwise::has_kernel(windows)
    }

    fn plan(
        dtype: DType,
        contraction: Contraction,
        left: Left,
        lens: [usize; 2],
        shape: Vec<usize>,
    ) -> Result<Self> {
        if !(dtype.is_float() || dtype.is_int()) {
            return Err(Error::not_implemented(format_args!("a matrix product of {dtype}")));
        }
        Tensor::checked_len(dtype, &shape)?;
        let widen = |len| Conversion::cast(dtype, computed_as(dtype), len);
        let (widen, epilogue) = ([widen(lens[0])?, widen(lens[1])?], rounding(dtype, &shape)?);
        let (columns, adjustment) = (contraction.columns(), Adjustment::default());
        Ok(Self {
            dtype,
            shape,
            columns,
            contraction,
            left,
            lens,
            widen,
            adjustment,
            epilogue,
            is_backward: Box::default(),
        })
    }

    /// The shape of the product, and of every output.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The columns that an adjustment sees: those of a matrix of the product, or of a pixel.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The rows and columns of the left operand, if it is one dense matrix.
    pub fn left_matrix(&self) -> Option<[usize; 2]> {
        let Contraction { m, k, ref batch, .. } = self.contraction;
        let is_dense = batch.is_empty() && k.strides[LEFT] == 1 && m.len * k.len == self.lens[0];
        (is_dense && matches!(self.left, Left::Strided)).then_some([m.len, k.len])
    }

    /// Gives the outputs another shape. Do so before adding an epilogue.
    pub fn reshaped(self, shape: &[usize]) -> Result<Self> {
        let len = Tensor::checked_len(self.dtype, shape)?;
        ensure!(len == self.shape.iter().product(), "the product does not fill {shape:?}");
        Ok(Self { shape: shape.into(), ..self })
    }

    /// Makes the [left matrix](Self::left_matrix) of pieces with these numbers of columns, side by
    /// side, and adjusts it as it is read. The first piece is the left operand.
    ///
    /// There is no residual. The scale may have several rows, each for an equal share of the rows.
    pub fn with_prologue(self, widths: &[usize], adjustment: Adjustment) -> Result<Self> {
        let (Some([rows, columns]), Some(first)) = (self.left_matrix(), widths.first()) else {
            bail!("only a dense left matrix can be made of pieces")
        };
        let fits = widths.iter().sum::<usize>() == columns && !adjustment.residual;
        ensure!(fits && Adjustment::applies_to(self.dtype), "the prologue does not fit");
        let left = Left::Joined(widths.into(), adjustment);
        Ok(Self { left, lens: [rows * first, self.lens[1]], ..self })
    }

    /// Adjusts the product while it is in registers, before any epilogue.
    pub fn with_adjustment(self, adjustment: Adjustment) -> Result<Self> {
        let fits = adjustment == Adjustment::default() || Adjustment::applies_to(self.dtype);
        ensure!(fits, "a product of {} cannot be adjusted", self.dtype);
        Ok(Self { adjustment, ..self })
    }

    /// Gives the outputs of `formula` instead of the product, which is its input 0. Its inputs from 1
    /// on have the shapes in `inputs`, which broadcast to that of the product.
    pub fn with_epilogue(self, formula: &Formula, inputs: &[&[usize]]) -> Result<Self> {
        let epilogue = compile_epilogue(self.dtype, &self.shape, formula, inputs)?;
        Ok(Self { epilogue: Some(epilogue), ..self })
    }

    /// How a right operand that serves many runs is best packed. `None` if it is best as it is.
    pub fn packing(&self) -> Option<Packing> {
        let winograd_side = match &self.left {
            Left::Channels(_) => return None,
            Left::Windows(windows, _)
                if self.dtype == DType::F32 && self.contraction.batch.is_empty() =>
            {
                winograd::best_side(windows, self.columns)
            }
            _ => None,
        };
        Some(Packing::new(self.dtype, self.lens[1], &self.contraction, winograd_side))
    }

    /// Writes every element of `outputs`. With no epilogue, there is one.
    ///
    /// The `inputs` are, where planned: the prologue's other pieces, its scale and its bias; the
    /// adjustment's scale, bias and residual; and the other inputs of the epilogue.
    pub fn run(
        &self,
        cpu: &Cpu,
        a: &Tensor,
        b: Rhs<'_>,
        inputs: &[&Tensor],
        outputs: &mut [Tensor],
    ) -> Result<()> {
        expect(a, self.dtype, self.lens[0])?;
        let (b_bytes, widen_b) = match b {
            Rhs::Tensor(b) => {
                expect(b, self.dtype, self.lens[1]).map(|()| (b.bytes(), &self.widen[1]))?
            }
            Rhs::Packed(b) => {
                let fits = b.packing.serves(self.dtype, &self.contraction, &self.left);
                ensure!(fits, "the packed operand is not the planned one");
                (b.panels.as_slice(), &None)
            }
        };
        let mut is_done = false;
        Conversion::before(&self.widen[0], cpu, a.bytes(), |a| {
            Conversion::before(widen_b, cpu, b_bytes, |b_bytes| {
                is_done = with_wrapping!(computed_as(self.dtype), T => {
                    self.multiply::<T>(cpu, b, [a, b_bytes].map(cast_slice), inputs, outputs)?
                });
                Ok(())
            })
        })?;
        match b {
            Rhs::Packed(b) if !is_done => self.run(cpu, a, b.tensor().into(), inputs, outputs),
            _ => Ok(()),
        }
    }

    /// Gives false if the results must be computed again, with the right operand as it was given.
    fn multiply<'a, T: Multiply>(
        &self,
        cpu: &Cpu,
        rhs: Rhs<'_>,
        [a, b]: [&'a [T]; 2],
        mut inputs: &'a [&'a Tensor],
        outputs: &mut [Tensor],
    ) -> Result<bool> {
        let len = self.shape.iter().product();
        let sources = Sources::take(self, a, &mut inputs)?;
        let adjust = Operands::take(self.adjustment, self.dtype, self.columns, len, &mut inputs)?;
        ensure!(adjust.scales(self.columns) == 1, "the product's scale must be one row");
        let (layout, packing) = match rhs {
            Rhs::Tensor(_) => (Layout::of(cpu.level(), size_of::<T>(), &self.contraction), None),
            Rhs::Packed(packed) => (packed.layout, Some(&packed.packing)),
        };
        let mut is_done = true;
        with_sink(cpu, self, inputs, outputs, |sink| {
            match (&self.left, packing.and_then(|it| it.winograd_side)) {
                _ if len == 0 => Ok(()),
                (Left::Channels(windows), _) => {
                    let operands = [a, b].map(cast_slice);
                    depthwise::run(cpu, windows, operands, &adjust.cast(), &sink.typed())
                }
                (Left::Windows(windows, _), Some(side)) => {
                    let ([images, panels], adjust) = ([a, b].map(cast_slice), adjust.cast());
                    let job = winograd::Job { windows, side, layout, images, panels, adjust };
                    job.run(cpu, &sink.typed()).map(|is_finite| is_done = is_finite)
                }
                (left, _) => {
                    let (sink, is_packed) = (sink.typed(), packing.is_some());
                    let job = Job { plan: self, layout, sources, b, is_packed, adjust };
                    match left {
                        Left::Windows(windows, Some(patches)) => {
                            patches.with_padding(cpu, windows, a, |padded| {
                                Job { sources: Sources::of(padded), ..job }.run(cpu, &sink)
                            })
                        }
                        _ => job.run(cpu, &sink),
                    }
                }
            }
        })?;
        Ok(is_done)
    }
}
