//! Ops that run as matrix products.

use super::{expect_channels_last, filter_channels, windows};
use crate::{Cpu, Sizes};
use opsmith_cpu::{MatMul, Rhs};
use opsmith_ir::ShapeContext;
use opsmith_ir::shapes::Sliding;
use opsmith_model::{DType, Result, Tensor};

/// A use of an op as a product of its two operands, which a plan may fuse and pack.
pub(crate) struct Product {
    pub routine: Box<dyn Fn() -> Result<MatMul>>,
    pub dtype: DType,
    /// The shape in which the second operand is read.
    pub b_shape: Sizes,
    pub transposes_b: bool,
}

/// Gives `None` for a use that the op's kernel must run, or refuse.
pub(crate) type PlanProduct = fn(&ShapeContext<'_>) -> Option<Product>;

impl Product {
    /// A product of matrices, each transposed first if the attr of that name says so.
    pub fn of_matrices(cx: &ShapeContext<'_>, transposes: [&str; 2]) -> Option<Self> {
        let (dtype, a, b) = operands(cx)?;
        let transposed = [cx.attr(transposes[0]).ok()?, cx.attr(transposes[1]).ok()?];
        let b_shape = b.clone();
        let routine = Box::new(move || MatMul::new(dtype, &a, &b, transposed));
        Some(Self { routine, dtype, b_shape, transposes_b: transposed[1] })
    }

    /// A convolution of one group, with the channels last.
    pub fn of_convolution(cx: &ShapeContext<'_>) -> Option<Self> {
        let (dtype, images, filter) = operands(cx)?;
        let [depth, outputs] = filter_channels(&filter);
        let sliding = Sliding::of(cx).ok().filter(|_| images.last() == Some(&depth))?;
        expect_channels_last(&sliding.data_format).ok()?;
        let windows = windows(&sliding, &images, &filter).ok()?;
        let b_shape = Sizes::from_slice(&[windows.taps() * depth, outputs]);
        let routine = Box::new(move || MatMul::convolution(dtype, windows.clone(), 1, outputs));
        Some(Self { routine, dtype, b_shape, transposes_b: false })
    }
}

fn operands(cx: &ShapeContext<'_>) -> Option<(DType, Sizes, Sizes)> {
    let [a, b] = cx.operands else { return None };
    Some((a.ty.dtype()?, a.ty.shape().sizes()?, b.ty.shape().sizes()?))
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
