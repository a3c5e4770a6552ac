//! What several built-in kernels share.

mod number;
mod window;

pub(crate) use number::Number;
pub(crate) use window::{Window, split};

use crate::{Cpu, Sizes};
use opsmith_cpu::{MatMul, Reduce, Reduction, Rhs};
use opsmith_ir::Output;
use opsmith_model::rule::position;
use opsmith_model::{DType, Dyn, Element, Error, Native, Result, Tensor, bail, with_element};

/// Adds a kernel for each dtype of a class that [`with_element`] knows.
macro_rules! add_each {
    ($runtime:expr, $class:ident $T:ident => $kernel:expr) => {
        opsmith_model::DType::ALL.iter().try_for_each(|&dtype| {
            opsmith_model::with_element!(dtype, $class $T => $runtime.add($kernel), _ => Ok(()))
        })
    };
}

pub(crate) use add_each;

/// The dtypes that the CPU's routines compute with.
pub(crate) fn numbers() -> impl Iterator<Item = DType> {
    DType::REAL_NUMBER.iter().copied()
}

/// The position of the axis that a scalar tensor names.
pub(crate) fn axis_in<T: Element>(axis: &Tensor<T>, rank: usize) -> Result<usize> {
    position(axis.to_ints()?[0], rank)
}

/// The number of elements before, along and after an axis.
pub(crate) fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

/// Fills a tensor of any integer dtype.
pub(crate) fn write_ints(output: &mut Tensor, ints: impl IntoIterator<Item = i64>) -> Result<()> {
    let dtype = output.dtype();
    with_element!(dtype, int T => {
        output.elements_mut::<T>()?.iter_mut().zip(ints).try_for_each(|(slot, int)| {
            let narrowed = T::try_from(i128::from(int));
            *slot = narrowed.map_err(|_| Error::invalid(format_args!("{int} does not fit in {dtype}")))?;
            Ok(())
        })
    }, _ => bail!("expected a tensor of integers, found one of {dtype}"))
}

pub(crate) fn reduce<T: Element>(
    cpu: &Cpu,
    reduction: Reduction,
    input: &Tensor<T>,
    axes: &Tensor,
    output: Output<'_, T>,
) -> Result<()> {
    let axes = axes.to_ints()?.into_iter().map(|axis| position(axis, input.shape().len()));
    let routine =
        Reduce::new(reduction, input.dtype(), input.shape(), &axes.collect::<Result<Sizes>>()?)?;
    routine.run(cpu, input.as_dyn(), output.tensor())
}

pub(crate) fn multiply(
    cpu: &Cpu,
    [a, b]: [&Tensor; 2],
    transposed: [bool; 2],
    output: Output<'_, Dyn>,
) -> Result<()> {
    let product = MatMul::new(a.dtype(), a.shape(), b.shape(), transposed)?;
    product.run(cpu, a, Rhs::Tensor(b), &[], std::slice::from_mut(output.tensor()))
}

/// Fills each of the `rows` of `output` with that row of every part in turn.
pub(crate) fn join<T: Native>(cpu: &Cpu, parts: &[&Tensor<T>], rows: usize, output: &mut [T]) {
    let Some(width) = output.len().checked_div(rows).filter(|&width| width > 0) else { return };
    let parts: Vec<_> = parts.iter().map(|part| (part.data(), part.len() / rows)).collect();
    cpu.for_each_chunk(output, width, 1, |start, mut chunk| {
        for row in start / width..(start + chunk.len()) / width {
            for &(part, len) in &parts {
                chunk
                    .split_off_mut(..len)
                    .unwrap_or_default()
                    .clone_from_slice(&part[row * len..][..len]);
            }
        }
    });
}
