//! What several built-in kernels share.

mod backward;
mod batch_norm;
mod batch_norm_grad;
mod comparison;
mod counting;
mod cross_entropy;
mod diagonals;
mod distinct;
mod embedding;
mod lanes;
mod levels;
mod local_norm;
mod number;
mod padding;
mod precision;
mod product;
mod random;
mod resample;
mod resize;
mod role;
mod slices;
mod sliding;
mod stitch;
mod strided;
mod strings;
mod suppression;
mod tensors;
#[cfg(test)]
mod tests;
mod truth;
mod window;

pub(crate) use backward::{Backward, in_single_channels};
pub(crate) use batch_norm::{BatchNorm, batch_norm};
pub(crate) use batch_norm_grad::{BatchNormGrad, batch_norm_grad};
pub(crate) use comparison::{beyond_the_body, compare};
pub(crate) use counting::{count_into, search};
pub(crate) use cross_entropy::{cross_entropy, log_softmax};
pub(crate) use diagonals::band;
pub(crate) use distinct::distinct;
pub(crate) use embedding::sum_picked;
pub(crate) use lanes::{Scan, find_extreme};
pub(crate) use levels::Levels;
pub(crate) use local_norm::{LOCAL_NORM_COST, LocalNorm};
pub(crate) use number::Number;
pub(crate) use padding::{Border, mirrored, pad};
pub(crate) use precision::{cast_into, computed};
pub(crate) use product::{Form, PlanProduct, Product, multiply};
pub(crate) use random::{Distribution, Philox};
pub(crate) use resample::{Resampling, Taps, between, blend, cubic, normalized};
pub(crate) use resize::Anchors;
pub(crate) use role::{FindRole, Role, Use, copy, known_type};
pub(crate) use slices::{
    Scatter, Slices, copy_grid, copy_rows, fold_sorted, fold_unsorted, gather,
};
pub(crate) use sliding::{convolve, expect_channels_last, filter_channels, pool, sliding, windows};
pub(crate) use stitch::{slice_shape, stitch};
pub(crate) use strided::{Strided, strided};
pub(crate) use strings::{admit_repeats, admit_rows};
pub(crate) use suppression::{Suppression, suppression};
pub(crate) use tensors::{broadcast, cast, evaluate, rearrange, reduce_around, sum_of};
pub(crate) use truth::is_true;
pub(crate) use window::{Window, parts, split, splitting};

use crate::{Cpu, Sizes};
use opsmith_cpu::{Reduce, Reduction};
use opsmith_ir::Output;
use opsmith_model::rule::position;
use opsmith_model::{
    AttrValue, BString, DType, Element, Error, Native, Result, Tensor, bail, with_element,
};
use std::borrow::Cow;

/// Adds a kernel for each dtype of a list, or of a class that [`with_element`] knows.
macro_rules! add_each {
    ($runtime:expr, [$($dtype:ty),*] $T:ident => $kernel:expr) => {{
        $({
            type $T = $dtype;
            $runtime.add($kernel)?;
        })*
        Ok(())
    }};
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

/// The numbers and `bool`.
pub(crate) fn plain() -> impl Iterator<Item = DType> {
    numbers().chain([DType::Bool])
}

/// The text of an attr's choice. Each op has its own enum, even where the choices are alike.
pub(crate) fn spelling(choice: impl Into<AttrValue>) -> BString {
    if let AttrValue::String(text) = choice.into() { text } else { BString::default() }
}

/// The position of the axis that a scalar tensor names.
pub(crate) fn axis_in<T: Element>(axis: &Tensor<T>, rank: usize) -> Result<usize> {
    position(axis.to_ints()?[0], rank)
}

/// The number of elements before, along and after an axis.
pub(crate) fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

/// Like [`Tensor::to_ints`], but quick for many indices.
pub(crate) fn ints(tensor: &Tensor) -> Result<Cow<'_, [i64]>> {
    Ok(match tensor.dtype() {
        DType::I64 => tensor.elements()?.into(),
        DType::I32 => tensor.elements::<i32>()?.iter().map(|&int| i64::from(int)).collect(),
        _ => tensor.to_ints()?.into_vec().into(),
    })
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
