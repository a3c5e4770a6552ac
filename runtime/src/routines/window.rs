//! Strided views of a tensor, which is all that the layout kernels differ in.

use super::admit_repeats;
use crate::{Cpu, Sizes};
use opsmith_cpu::{StridedCopy, View};
use opsmith_ir::Output;
use opsmith_model::{Dyn, Result, Tensor};

/// A tensor, and a way to walk its elements.
pub(crate) struct Window<'a> {
    tensor: &'a Tensor,
    view: View,
}

impl<'a> Window<'a> {
    /// The whole tensor, in its own order.
    pub fn of(tensor: &'a Tensor) -> Self {
        Self { tensor, view: View::of(tensor.shape()) }
    }

    /// Changes the view.
    pub fn through(self, change: impl FnOnce(View) -> View) -> Self {
        Self { view: change(self.view), ..self }
    }

    /// See [`View::cut`].
    pub fn cut(self, axis: usize, start: i64, step: i64, len: usize) -> Self {
        self.through(|view| view.cut(axis, start, step, len))
    }

    /// See [`View::map`].
    pub fn map<I: IntoIterator<Item = (usize, isize)>>(
        self,
        axes: impl FnOnce(&[(usize, isize)]) -> I,
    ) -> Self {
        self.through(|view| view.map(axes))
    }

    pub fn copy_to(self, cpu: &Cpu, output: Output<'_, Dyn>) -> Result<()> {
        self.write(cpu, output.tensor())
    }

    /// The elements as a tensor of `shape`, which shares them if they are already in order.
    pub fn into_tensor(self, cpu: &Cpu, shape: &[usize]) -> Result<Tensor> {
        if self.view.is_whole() {
            return self.tensor.clone().reshaped(shape);
        }
        let mut output = Tensor::zeros(self.tensor.dtype(), shape)?;
        self.write(cpu, &mut output).map(|()| output)
    }

    fn write(self, cpu: &Cpu, output: &mut Tensor) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        admit_repeats(self.tensor, output.len())?;
        StridedCopy::of(&self.view.squeezed())?.run(cpu, self.tensor, output)
    }
}

/// Consecutive parts of `whole` along an axis, of these lengths.
pub(crate) fn parts(whole: &View, axis: usize, lens: &[usize]) -> Vec<View> {
    let mut end = 0;
    let part = |&len: &usize| {
        end += len;
        whole.clone().cut(axis, (end - len) as i64, 1, len)
    };
    lens.iter().map(part).collect()
}

/// Fills the outputs with consecutive parts of `value` along an axis.
pub(crate) fn split(
    cpu: &Cpu,
    value: &Tensor,
    axis: usize,
    outputs: Vec<Output<'_, Dyn>>,
) -> Result<()> {
    let lens: Sizes = outputs.iter().map(|output| output.shape()[axis]).collect();
    let mut parts = parts(&View::of(value.shape()), axis, &lens).into_iter().zip(outputs);
    parts.try_for_each(|(view, output)| Window { tensor: value, view }.copy_to(cpu, output))
}

/// The role of an op that does as [`split`] does, given the positions of those two operands.
pub(crate) fn splitting(op: &super::Use<'_>, value: usize, axis: usize) -> Option<super::Role> {
    let axis = *op.axes(axis, value)?.first()?;
    let lens: Sizes = op.result_shapes()?.iter().map(|shape| shape[axis]).collect();
    Some(super::Role::Views(value, Box::new(move |whole| parts(&whole, axis, &lens))))
}
