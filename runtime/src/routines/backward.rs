//! The gradients of convolution and pooling.

use super::{Window, rearrange, reduce_around, windows};
use super::{around, broadcast, cast, cast_into, computed, convolve, filter_channels, multiply};
use crate::{Cpu, Sizes};
use opsmith_cpu::{Reduction, Spread};
use opsmith_ir::shapes::Sliding;
use opsmith_model::{Dims, Result, Shape, Tensor};

/// The way back through one use of an op whose windows slide.
pub(crate) struct Backward<'a> {
    pub cpu: &'a Cpu,
    pub sliding: Sliding,
    /// The gradient of the op's result.
    pub grads: &'a Tensor,
}

impl Backward<'_> {
    fn are_channels_last(&self) -> bool {
        self.sliding.data_format.ends_with(b"C")
    }

    /// The shape of images, with the channels last.
    fn shape(&self, images: &Tensor) -> Sizes {
        let mut shape = Sizes::from_slice(images.shape());
        shape[1..].rotate_left(usize::from(!self.are_channels_last()));
        shape
    }

    /// Images with their channels last, in the dtype that is computed with.
    fn read(&self, images: &Tensor) -> Result<Tensor> {
        let images = cast(self.cpu, images, computed(self.grads.dtype()))?;
        if self.are_channels_last() {
            return Ok(images);
        }
        let mut moved = Tensor::zeros(images.dtype(), &self.shape(&images))?;
        rearrange(self.cpu, &images, &around(images.shape(), 1), &[0, 2, 1], &mut moved)?;
        Ok(moved)
    }

    /// Lets `fill` write `output` in the form that [`Backward::read`] gives.
    fn write(
        &self,
        output: &mut Tensor,
        fill: impl FnOnce(&mut Tensor) -> Result<()>,
    ) -> Result<()> {
        cast_into(self.cpu, computed(output.dtype()), output, |output| {
            if self.are_channels_last() {
                return fill(output);
            }
            let mut moved = Tensor::zeros(output.dtype(), &self.shape(output))?;
            fill(&mut moved)?;
            let [batch, channels, pixels] = around(output.shape(), 1);
            rearrange(self.cpu, &moved, &[batch, pixels, channels], &[0, 2, 1], output)
        })
    }

    /// The gradient of a pool's input. `images` are that input, if the pool takes the largest.
    pub fn pool(&self, ksize: &[i64], images: Option<&Tensor>, output: &mut Tensor) -> Result<()> {
        let first = if self.are_channels_last() { 1 } else { 2 };
        let window: Sizes = ksize[first..].iter().map(|&size| size as usize).collect();
        let (grads, images) = (self.read(self.grads)?, images.map(|it| self.read(it)).transpose()?);
        let rule = match &images {
            None => Spread::Mean,
            Some(volumes) if volumes.shape().len() == 5 => Spread::NearMax(volumes),
            Some(images) => Spread::FirstMax(images),
        };
        self.write(output, |output| {
            windows(&self.sliding, output.shape(), &window)?.spread(self.cpu, rule, &grads, output)
        })
    }

    /// The gradient of a convolution's input.
    pub fn input(&self, filter: &Tensor, output: &mut Tensor) -> Result<()> {
        if self.grads.is_empty() || output.is_empty() {
            return output.bytes_mut().map(|bytes| bytes.fill(0));
        }
        let (cpu, shape) = (self.cpu, self.shape(output));
        let ([depth, outputs], channels) =
            (filter_channels(filter.shape()), shape[shape.len() - 1]);
        let (groups, taps) = (channels / depth, filter.len() / depth / outputs);
        let is_depthwise = groups > 1 && depth == 1 && filter.dtype().is_float();
        if let Some(sliding) = self.reversed(&shape, filter.shape())?
            && (!is_depthwise || outputs == groups)
        {
            let share = outputs / groups;
            let turned = [&filter.shape()[..shape.len() - 2], &[share, channels]].concat();
            let split = filter.clone().reshaped(&[taps, depth, groups, share])?;
            let turned = Window::of(&split)
                .cut(0, taps as i64 - 1, -1, taps)
                .map(|axes| [0, 3, 2, 1].map(|axis| axes[axis]))
                .into_tensor(cpu, &turned)?;
            return convolve(cpu, &sliding, [self.grads, &turned], output);
        }
        let (grads, filter) =
            (self.read(self.grads)?, cast(cpu, filter, computed(filter.dtype()))?);
        self.write(output, |output| match is_depthwise {
            true => self.by_channel(&grads, &filter, output),
            false => self.by_patches(&grads, &filter, output),
        })
    }

    /// With strides of 1, the way back is a convolution too, unless its padding would be negative.
    fn reversed(&self, images: &[usize], filter: &[usize]) -> Result<Option<Sliding>> {
        let (sizes, window) = (&images[1..images.len() - 1], &filter[..filter.len() - 2]);
        let dims = |sizes: &[usize]| -> Dims { Shape::of(sizes).0.unwrap_or_default() };
        let mut paddings = vec![0; if self.are_channels_last() { 2 } else { 4 }];
        for (axis, slide) in self.sliding.over(&dims(sizes), &dims(window))?.iter().enumerate() {
            let (before, count) = (slide.before.unwrap_or(0), slide.count.unwrap_or(0));
            let reach = (window[axis] as i64 - 1) * slide.dilation;
            paddings.extend([reach - before, sizes[axis] as i64 - count + before]);
        }
        paddings.resize(2 * images.len(), 0);
        let Sliding { data_format, strides, dilations, .. } = &self.sliding;
        let suits = strides.iter().all(|&it| it == 1) && paddings.iter().all(|&it| it >= 0);
        Ok(suits.then(|| Sliding {
            data_format: data_format.clone(),
            strides: strides.clone(),
            dilations: dilations.clone(),
            padding: "EXPLICIT".into(),
            explicit_paddings: paddings,
        }))
    }

    /// Multiplies out the gradient of each window, and adds those up where they overlap.
    fn by_patches(&self, grads: &Tensor, filter: &Tensor, output: &mut Tensor) -> Result<()> {
        let (cpu, dtype) = (self.cpu, grads.dtype());
        let windows = windows(&self.sliding, output.shape(), filter.shape())?;
        let ([depth, outputs], taps) = (filter_channels(filter.shape()), windows.taps());
        let (groups, pixels) = (output.shape()[output.shape().len() - 1] / depth, windows.count());
        let grads = groups_first(cpu, grads, [pixels, groups, outputs / groups])?;
        let filter = groups_first(cpu, filter, [taps * depth, groups, outputs / groups])?;
        let mut patches = Tensor::zeros(dtype, &[groups, pixels, taps * depth])?;
        multiply(cpu, [&grads, &filter], [false, true], &mut patches)?;
        windows.overlap(cpu, &groups_first(cpu, &patches, [groups, pixels * taps, depth])?, output)
    }

    /// For a filter that makes each output from one channel.
    fn by_channel(&self, grads: &Tensor, filter: &Tensor, output: &mut Tensor) -> Result<()> {
        let (mut shape, [_, outputs]) =
            (Sizes::from_slice(output.shape()), filter_channels(filter.shape()));
        let last = shape.len() - 1;
        let times = outputs / std::mem::replace(&mut shape[last], outputs);
        let (windows, rule) =
            (windows(&self.sliding, &shape, filter.shape())?, Spread::Weighted(filter));
        if times == 1 {
            return windows.spread(self.cpu, rule, grads, output);
        }
        let mut each = Tensor::zeros(output.dtype(), &[output.len(), times])?;
        windows.spread(self.cpu, rule, grads, &mut each)?;
        *output =
            reduce_around(self.cpu, Reduction::Sum, &each, Some(0))?.reshaped(output.shape())?;
        Ok(())
    }

    /// The gradient of a convolution's filter, which has `depth` inputs for each output.
    pub fn filter(&self, images: &Tensor, depth: usize, output: &mut Tensor) -> Result<()> {
        if self.grads.is_empty() || images.is_empty() || output.is_empty() {
            return output.bytes_mut().map(|bytes| bytes.fill(0));
        }
        let (cpu, images, grads) = (self.cpu, self.read(images)?, self.read(self.grads)?);
        let (mut shape, last) = (Sizes::from_slice(images.shape()), images.shape().len() - 1);
        let (groups, outputs) = (shape[last] / depth, grads.shape()[last]);
        let share = outputs / groups;
        cast_into(cpu, grads.dtype(), output, |output| {
            if groups > 1 && depth == 1 {
                let column = images.clone().reshaped(&[images.len(), 1])?;
                let repeated = if share == 1 {
                    column
                } else {
                    broadcast(cpu, &column, &[images.len(), share])?
                };
                shape[last] = outputs;
                let windows = windows(&self.sliding, &shape, output.shape())?;
                return windows.correlate(cpu, [&repeated, &grads], output);
            }
            let windows = windows(&self.sliding, &shape, output.shape())?;
            if groups == 1 {
                return windows.filter_gradient(cpu, [&images, &grads], 1, output);
            }
            let (pixels, rows) = (windows.count(), windows.taps() * depth);
            let grads = groups_first(cpu, &grads, [pixels, groups, share])?;
            let mut each = Tensor::zeros(grads.dtype(), &[groups, rows, share])?;
            windows.filter_gradient(cpu, [&images, &grads], groups, &mut each)?;
            rearrange(cpu, &each, each.shape(), &[1, 0, 2], output)
        })
    }
}

/// Reads a tensor in this shape, and swaps the first two axes.
fn groups_first(cpu: &Cpu, tensor: &Tensor, [rows, groups, width]: [usize; 3]) -> Result<Tensor> {
    let split = tensor.clone().reshaped(&[rows, groups, width])?;
    Window::of(&split)
        .map(|axes| [axes[1], axes[0], axes[2]])
        .into_tensor(cpu, &[groups, rows, width])
}

/// A depthwise filter as that of a convolution with a group for each channel.
pub(crate) fn in_single_channels(filter: &Tensor) -> Result<Tensor> {
    let ([channels, times], window) = (filter_channels(filter.shape()), &filter.shape()[..2]);
    filter.clone().reshaped(&[window, &[1, channels * times]].concat())
}
