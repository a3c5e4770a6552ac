//! Convolution and pooling.

use super::{around, broadcast, rearrange};
use crate::{Cpu, Sizes};
use opsmith_cpu::{Fold, MatMul, Rhs, Slide, Windows};
use opsmith_ir::shapes::Sliding;
use opsmith_model::{BString, Dims, Error, Result, Tensor};
use std::slice::from_mut;

/// The [`Sliding`] in the `…Args` of an op. Name the attrs that it has and some others lack.
macro_rules! sliding {
    ($args:ident $(, $attr:ident)*) => {{
        let mut _sliding = opsmith_ir::shapes::Sliding {
            data_format: $crate::routines::spelling($args.data_format),
            strides: $args.strides,
            padding: $crate::routines::spelling($args.padding),
            dilations: None,
            explicit_paddings: Vec::new(),
        };
        $(_sliding.$attr = $args.$attr.into();)*
        _sliding
    }};
}

pub(crate) use sliding;

pub(crate) fn expect_channels_last(data_format: &BString) -> Result<()> {
    match data_format.ends_with(b"WC") {
        true => Ok(()),
        false => Err(Error::not_implemented(format_args!("images in the format {data_format}"))),
    }
}

/// Gives `run` the images and its output with their channels last, whatever the format.
fn with_channels_last(
    cpu: &Cpu,
    sliding: &Sliding,
    input: &Tensor,
    output: &mut Tensor,
    run: impl FnOnce(&Tensor, &mut Tensor) -> Result<()>,
) -> Result<()> {
    if !sliding.data_format.ends_with(b"HW") {
        return expect_channels_last(&sliding.data_format).and_then(|()| run(input, output));
    }
    let moved = |images: &Tensor| {
        let mut shape = Sizes::from_slice(images.shape());
        shape[1..].rotate_left(1);
        Tensor::zeros(images.dtype(), &shape)
    };
    let (mut images, mut result) = (moved(input)?, moved(output)?);
    rearrange(cpu, input, &around(input.shape(), 1), &[0, 2, 1], &mut images)?;
    run(&images, &mut result)?;
    let [batch, channels, pixels] = around(output.shape(), 1);
    rearrange(cpu, &result, &[batch, pixels, channels], &[0, 2, 1], output)
}

/// The windows over images of `shape`, channels last. Their sizes are the first of `window`.
pub(crate) fn windows(sliding: &Sliding, shape: &[usize], window: &[usize]) -> Result<Windows> {
    let image = &shape[1..shape.len() - 1];
    let dims = |sizes: &[usize]| -> Dims { sizes.iter().map(|&size| Some(size as i64)).collect() };
    let slides = sliding.over(&dims(image), &dims(&window[..image.len()]))?;
    let slides = slides.iter().zip(image).zip(window).map(|((slide, &size), &window)| Slide {
        size,
        window,
        count: slide.count.unwrap_or_default() as usize,
        stride: slide.stride as usize,
        dilation: slide.dilation as usize,
        before: slide.before.unwrap_or_default() as usize,
    });
    Windows::new(shape[0], &slides.collect::<Vec<_>>(), shape[shape.len() - 1])
}

/// The last two sizes of a filter: its inputs and its outputs.
pub(crate) fn filter_channels(filter: &[usize]) -> [usize; 2] {
    filter.last_chunk().copied().unwrap_or_default()
}

pub(crate) fn convolve(
    cpu: &Cpu,
    sliding: &Sliding,
    [input, filter]: [&Tensor; 2],
    output: &mut Tensor,
) -> Result<()> {
    with_channels_last(cpu, sliding, input, output, |input, output| {
        in_groups(cpu, sliding, [input, filter], output)
    })
}

fn in_groups(
    cpu: &Cpu,
    sliding: &Sliding,
    [input, filter]: [&Tensor; 2],
    output: &mut Tensor,
) -> Result<()> {
    let (dtype, [depth, outputs]) = (input.dtype(), filter_channels(filter.shape()));
    let groups = input.shape()[input.shape().len() - 1] / depth;
    if groups != 1 && depth == 1 && dtype.is_float() {
        return by_channel(cpu, sliding, [input, filter], output);
    }
    let windows = windows(sliding, input.shape(), filter.shape())?;
    let product = MatMul::convolution(dtype, windows, groups, outputs / groups)?;
    product.run(cpu, input, Rhs::Tensor(filter), &[], from_mut(output))
}

/// Makes each channel of `output` from one of `input`, which may serve several in a row.
fn by_channel(
    cpu: &Cpu,
    sliding: &Sliding,
    [input, filter]: [&Tensor; 2],
    output: &mut Tensor,
) -> Result<()> {
    let (mut shape, last) = (Sizes::from_slice(input.shape()), input.shape().len() - 1);
    let channels = std::mem::replace(&mut shape[last], output.shape()[last]);
    let input = match shape[last].checked_div(channels) {
        None | Some(1) => input,
        Some(times) => {
            &broadcast(cpu, &input.clone().reshaped(&[input.len(), 1])?, &[input.len(), times])?
        }
    };
    let windows = windows(sliding, &shape, filter.shape())?;
    if !MatMul::is_depthwise(input.dtype(), &windows) {
        return windows.fold(cpu, Fold::Weighted(filter), input, output);
    }
    let product = MatMul::convolution(input.dtype(), windows, shape[last], 1)?;
    product.run(cpu, input, Rhs::Tensor(filter), &[], from_mut(output))
}

pub(crate) fn pool(
    cpu: &Cpu,
    fold: Fold<'_>,
    sliding: &Sliding,
    ksize: &[i64],
    input: &Tensor,
    output: &mut Tensor,
) -> Result<()> {
    let first = if sliding.data_format.ends_with(b"C") { 1 } else { 2 };
    let window: Sizes = ksize[first..].iter().map(|&size| size as usize).collect();
    with_channels_last(cpu, sliding, input, output, |input, output| {
        windows(sliding, input.shape(), &window)?.fold(cpu, fold, input, output)
    })
}
