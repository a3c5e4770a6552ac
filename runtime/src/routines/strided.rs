//! The part of a tensor that NumPy's `[a:b:c, ..., None, i]` picks.

use super::{Window, broadcast};
use crate::{Cpu, Sizes};
use opsmith_cpu::View;
use opsmith_ir::shapes::{Cut, StridedSlice};
use opsmith_model::{Native, Result, Shape, Tensor};

/// A strided slice of a tensor of known shape.
pub(crate) struct Strided {
    /// The start, the step and the length along each axis of the tensor.
    cuts: Vec<(i64, i64, usize)>,
    /// The shape of the slice, with its new axes and without those that are indexed.
    pub shape: Sizes,
}

/// The [`Strided`] that the `…Args` of an op describe, of a tensor of this shape.
macro_rules! strided {
    ($args:ident, $shape:expr) => {
        $crate::routines::Strided::new(
            $shape,
            [$args.begin, $args.end, $args.strides],
            [
                $args.begin_mask,
                $args.end_mask,
                $args.ellipsis_mask,
                $args.new_axis_mask,
                $args.shrink_axis_mask,
            ],
        )
    };
}

pub(crate) use strided;

impl Strided {
    pub fn new(
        whole: &[usize],
        [begin, end, strides]: [&Tensor; 3],
        masks: [i64; 5],
    ) -> Result<Self> {
        let known = |ints: &Tensor| ints.to_ints().map(|ints| ints.into_iter().map(Some).collect());
        let slice = StridedSlice {
            begin: known(begin)?,
            end: known(end)?,
            strides: known(strides)?,
            masks,
        };
        let (cuts, shape) = slice.resolve(Shape::of(whole).dims().unwrap_or_default())?;
        let cut =
            |it: Cut| (it.start.unwrap_or(0), it.step.unwrap_or(1), it.len.unwrap_or(0) as usize);
        Ok(Self {
            cuts: cuts.into_iter().map(cut).collect(),
            shape: shape.sizes().unwrap_or_default(),
        })
    }

    pub fn window<'a>(&self, tensor: &'a Tensor) -> Window<'a> {
        Window::of(tensor).through(|whole| self.view(whole))
    }

    pub fn view(&self, whole: View) -> View {
        let cuts = self.cuts.iter().enumerate();
        cuts.fold(whole, |view, (axis, &(start, step, len))| view.cut(axis, start, step, len))
    }

    /// Sets this slice of `whole` to `value`, which broadcasts to it.
    pub fn assign<T: Native>(&self, cpu: &Cpu, value: &Tensor, whole: &mut Tensor) -> Result<()> {
        // Leading axes of size 1 may be more than the slice has.
        let ones = value.shape().iter().take_while(|&&size| size == 1).count();
        let values = broadcast(cpu, &value.clone().reshaped(&value.shape()[ones..])?, &self.shape)?;
        let shape = Sizes::from(whole.shape());
        self.place::<T>(values.elements()?, &shape, whole.elements_mut()?);
        Ok(())
    }

    /// Puts `values`, which fill the slice, in their places in a tensor of shape `whole`.
    pub fn place<T: Native>(&self, values: &[T], whole: &[usize], to: &mut [T]) {
        // The last axes make one run as long as they are whole, and the one before them may join.
        let (mut outer, mut run, mut stride, mut offset) = (whole.len(), 1, 1, 0);
        while outer > 0
            && run == stride
            && (self.cuts[outer - 1].1 == 1 || self.cuts[outer - 1].2 == 1)
        {
            outer -= 1;
            offset += self.cuts[outer].0 as usize * stride;
            (run, stride) = (run * self.cuts[outer].2, stride * whole[outer]);
        }
        for (mut row, values) in values.chunks_exact(run.max(1)).enumerate() {
            let (mut position, mut stride) = (offset, stride);
            for (&(start, step, len), size) in self.cuts[..outer].iter().zip(whole).rev() {
                position += (start + (row % len) as i64 * step) as usize * stride;
                (row, stride) = (row / len, stride * size);
            }
            to[position..][..run].clone_from_slice(values);
        }
    }
}
