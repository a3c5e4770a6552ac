//! Strided views of a tensor, which is all that the layout kernels differ in.

use crate::{Cpu, Sizes};
use opsmith_cpu::StridedCopy;
use opsmith_ir::Output;
use opsmith_model::{Dyn, Result, Tensor};
use smallvec::SmallVec;

/// A way to walk a tensor's elements.
pub(crate) struct Window<'a> {
    tensor: &'a Tensor,
    offset: isize,
    /// The length of each axis, and the distance between its elements.
    axes: SmallVec<[(usize, isize); 6]>,
}

impl<'a> Window<'a> {
    /// The whole tensor, in its own order.
    pub fn of(tensor: &'a Tensor) -> Self {
        let mut stride = 1isize;
        let axes = tensor.shape().iter().rev().map(|&len| {
            let outer = stride.saturating_mul(len as isize);
            (len, std::mem::replace(&mut stride, outer))
        });
        let mut axes: SmallVec<_> = axes.collect();
        axes.reverse();
        Self { tensor, offset: 0, axes }
    }

    /// Takes `len` positions of an axis, from `start` and `step` apart.
    pub fn cut(mut self, axis: usize, start: i64, step: i64, len: usize) -> Self {
        let stride = self.axes[axis].1;
        self.offset = self.offset.saturating_add(stride.saturating_mul(start as isize));
        // The step of a single position is never taken, and may be of any size.
        self.axes[axis] = (len, if len > 1 { stride.saturating_mul(step as isize) } else { 0 });
        self
    }

    /// Rearranges the axes. A stride of 0 repeats elements.
    pub fn map<I: IntoIterator<Item = (usize, isize)>>(
        self,
        axes: impl FnOnce(&[(usize, isize)]) -> I,
    ) -> Self {
        Self { axes: axes(&self.axes).into_iter().collect(), ..self }
    }

    pub fn copy_to(self, cpu: &Cpu, output: Output<'_, Dyn>) -> Result<()> {
        self.write(cpu, output.tensor())
    }

    /// The elements as a tensor of `shape`, which shares them if they are already in order.
    pub fn into_tensor(self, cpu: &Cpu, shape: &[usize]) -> Result<Tensor> {
        let mut walked = self.axes.iter().rev().filter(|axis| axis.0 != 1);
        let in_order =
            walked.try_fold(1, |len, axis| (axis.1 == len as isize).then(|| len * axis.0));
        if in_order == Some(self.tensor.len()) {
            return self.tensor.clone().reshaped(shape);
        }
        let mut output = Tensor::zeros(self.tensor.dtype(), shape)?;
        self.write(cpu, &mut output).map(|()| output)
    }

    fn write(self, cpu: &Cpu, output: &mut Tensor) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        let (shape, strides): (Sizes, Vec<_>) =
            self.axes.into_iter().filter(|axis| axis.0 != 1).unzip();
        StridedCopy::new(&shape, self.offset as usize, &strides)?.run(cpu, self.tensor, output)
    }
}

/// Fills the outputs with consecutive parts of `value` along an axis.
pub(crate) fn split(
    cpu: &Cpu,
    value: &Tensor,
    axis: usize,
    outputs: Vec<Output<'_, Dyn>>,
) -> Result<()> {
    let mut start = 0;
    outputs.into_iter().try_for_each(|output| {
        let len = output.shape()[axis];
        start += len;
        Window::of(value).cut(axis, (start - len) as i64, 1, len).copy_to(cpu, output)
    })
}
