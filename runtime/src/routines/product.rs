//! Ops that run as matrix products.

use super::{expect_channels_last, filter_channels, windows};
use crate::{Cpu, Sizes};
use opsmith_cpu::{Adjustment, Contraction, MatMul, Rhs, Windows};
use opsmith_ir::ShapeContext;
use opsmith_ir::shapes::{Equation, Sliding};
use opsmith_model::{DType, Result, Tensor};

/// A use of an op as a product of its two operands, which a plan may fuse and pack.
pub(crate) struct Product {
    pub dtype: DType,
    pub form: Form,
    /// Whether the op's second operand is the left one.
    pub is_swapped: bool,
    /// The widths of the pieces that the left operand is made of, and how it is adjusted.
    pub prologue: Option<(Vec<usize>, Adjustment)>,
    pub adjustment: Adjustment,
    /// The shape of the result, if not the one that the form gives.
    pub shape: Option<Sizes>,
    /// The names of the ops that it has taken in, from before it and from after it.
    pub absorbed: [Vec<String>; 2],
}

pub(crate) enum Form {
    Contraction(Contraction),
    Convolution { windows: Windows, groups: usize, outputs: usize },
}

/// Gives `None` for a use that the op's kernel must run, or refuse.
pub(crate) type PlanProduct = fn(&ShapeContext<'_>) -> Option<Product>;

impl Product {
    fn new(dtype: DType, form: Form) -> Self {
        let (prologue, adjustment, shape, absorbed) = Default::default();
        Self { dtype, form, is_swapped: false, prologue, adjustment, shape, absorbed }
    }

    /// A product of matrices, each transposed first if the attr of that name says so.
    pub fn of_matrices(cx: &ShapeContext<'_>, transposes: [&str; 2]) -> Option<Self> {
        let (dtype, [a, b]) = operands(cx)?;
        let transposed = [cx.attr(transposes[0]).ok()?, cx.attr(transposes[1]).ok()?];
        let contraction = Contraction::of_matrices(&a, &b, transposed).ok()?;
        Some(Self::new(dtype, Form::Contraction(contraction)))
    }

    /// An `equation` of two operands, neither of which needs rearranging.
    pub fn of_equation(cx: &ShapeContext<'_>) -> Option<Self> {
        let (dtype, shapes) = operands(cx)?;
        let ranks = shapes.each_ref().map(Sizes::len);
        let Equation { inputs, output } =
            Equation::parse(cx.attr("equation").ok()?, &ranks).ok()?;
        // An axis of size 1 may be broadcast, so it counts apart from others that have its label.
        let axes = inputs.iter().flatten().zip(shapes.iter().flatten());
        let axes: Vec<_> = axes.filter(|&(_, &size)| size != 1).collect();
        let sizes: Vec<_> = axes.iter().map(|&(_, &size)| size).chain([1]).collect();
        let number = |label| axes.iter().position(|axis| axis.0 == label).unwrap_or(axes.len());
        let [a, b] = [0, 1].map(|side| {
            let own = |(label, &size)| if size == 1 { axes.len() } else { number(label) };
            Vec::from_iter(inputs[side].iter().zip(&shapes[side]).map(own))
        });
        let output: Vec<_> = output.iter().map(number).collect();
        [false, true].into_iter().find_map(|is_swapped| {
            let mut labels = [a.clone(), b.clone(), output.clone()];
            labels[..2].rotate_left(is_swapped.into());
            let contraction = Contraction::new(sizes.clone(), labels);
            let form = Form::Contraction(contraction.filter(|it| it.columns() > 1)?);
            Some(Self { is_swapped, ..Self::new(dtype, form) })
        })
    }

    /// A convolution with the channels last. Its filter ends in the inputs of a group and all outputs.
    pub fn of_convolution(cx: &ShapeContext<'_>) -> Option<Self> {
        Self::of_groups(cx, |channels, [inputs, outputs]| {
            let groups = channels.checked_div(inputs)?;
            Some([groups, outputs.checked_div(groups)?])
        })
    }

    /// The like, whose filter ends in the channels and the outputs of each.
    pub fn of_depthwise(cx: &ShapeContext<'_>) -> Option<Self> {
        Self::of_groups(cx, |_, groups_and_outputs| Some(groups_and_outputs))
    }

    fn of_groups(
        cx: &ShapeContext<'_>,
        divide: fn(usize, [usize; 2]) -> Option<[usize; 2]>,
    ) -> Option<Self> {
        let (dtype, [images, filter]) = operands(cx)?;
        let sliding = Sliding::of(cx).ok()?;
        expect_channels_last(&sliding.data_format).ok()?;
        let windows = windows(&sliding, &images, &filter).ok()?;
        let [groups, outputs] = divide(windows.channels(), filter_channels(&filter))?;
        // Groups of one channel make poor matrices.
        let has_kernel = outputs == 1 && MatMul::is_depthwise(dtype, &windows);
        let suits = groups == 1 || groups < windows.channels() || has_kernel;
        suits.then(|| Self::new(dtype, Form::Convolution { windows, groups, outputs }))
    }

    /// The routine, without an epilogue.
    pub fn routine(&self) -> Result<MatMul> {
        let mut routine = match self.form {
            Form::Contraction(ref it) => MatMul::contraction(self.dtype, it.clone())?,
            Form::Convolution { ref windows, groups, outputs } => {
                MatMul::convolution(self.dtype, windows.clone(), groups, outputs)?
            }
        };
        if let Some((widths, adjustment)) = &self.prologue {
            routine = routine.with_prologue(widths, *adjustment)?;
        }
        if let Some(shape) = &self.shape {
            routine = routine.reshaped(shape)?;
        }
        routine.with_adjustment(self.adjustment)
    }
}

fn operands(cx: &ShapeContext<'_>) -> Option<(DType, [Sizes; 2])> {
    let [a, b] = cx.operands else { return None };
    Some((a.ty.dtype()?, [a.ty.shape().sizes()?, b.ty.shape().sizes()?]))
}

pub(crate) fn multiply(
    cpu: &Cpu,
    [a, b]: [&Tensor; 2],
    transposed: [bool; 2],
    output: &mut Tensor,
) -> Result<()> {
    let product = MatMul::new(a.dtype(), a.shape(), b.shape(), transposed)?;
    product.run(cpu, a, Rhs::Tensor(b), &[], std::slice::from_mut(output))
}
