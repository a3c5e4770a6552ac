//! Ways to walk the elements of a tensor.

use crate::axes::collapse;
use opsmith_model::{DType, Result, Tensor, ensure};
use smallvec::SmallVec;

/// The elements at `offset + index · strides` of a row-major tensor, for each index into a shape.
///
/// A view can transpose, slice, reverse, tile and broadcast, and a view of a view is a view.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    /// The elements in the tensor.
    pub(crate) source_len: usize,
    pub(crate) offset: isize,
    pub(crate) axes: Axes,
}

/// The length of each axis, and the distance between its elements.
type Axes = SmallVec<[(usize, isize); 6]>;

impl View {
    /// The whole of a tensor of `shape`, in its own order.
    pub fn of(shape: &[usize]) -> Self {
        let mut source_len = 1usize;
        let axes = shape.iter().rev().map(|&len| {
            let outer = source_len.saturating_mul(len);
            (len, std::mem::replace(&mut source_len, outer) as isize)
        });
        let mut axes: Axes = axes.collect();
        axes.reverse();
        Self { source_len, offset: 0, axes }
    }

    /// The length of each axis.
    pub fn shape(&self) -> SmallVec<[usize; 4]> {
        self.axes.iter().map(|axis| axis.0).collect()
    }

    /// Takes `len` positions of an axis, from `start` and `step` apart.
    pub fn cut(mut self, axis: usize, start: i64, step: i64, len: usize) -> Self {
        let stride = self.axes[axis].1;
        self.offset = self.offset.saturating_add(stride.saturating_mul(start as isize));
        // The step of a single position is never taken, and may be of any size.
        self.axes[axis] = (len, if len > 1 { stride.saturating_mul(step as isize) } else { 0 });
        self
    }

    /// Rearranges the axes, each of which is a length and a stride. A stride of 0 repeats elements.
    pub fn map<I: IntoIterator<Item = (usize, isize)>>(
        self,
        axes: impl FnOnce(&[(usize, isize)]) -> I,
    ) -> Self {
        Self { axes: axes(&self.axes).into_iter().collect(), ..self }
    }

    /// Drops the axes of length 1.
    pub fn squeezed(mut self) -> Self {
        self.axes.retain(|axis| axis.0 != 1);
        self
    }

    /// Repeats the elements to fill `shape`. Fails unless the view's own shape broadcasts to that.
    pub fn broadcast(self, shape: &[usize]) -> Result<Self> {
        let mut pairs = self.axes.iter().rev().zip(shape.iter().rev());
        let fits = self.axes.len() <= shape.len() && pairs.all(|(a, &b)| a.0 == b || a.0 == 1);
        ensure!(fits, "shape {:?} does not broadcast to {shape:?}", self.shape());
        let mut axes: Axes = shape.iter().map(|&len| (len, 0)).collect();
        for (axis, own) in axes.iter_mut().rev().zip(self.axes.iter().rev()) {
            axis.1 = if own.0 == 1 { 0 } else { own.1 };
        }
        Ok(Self { axes, ..self })
    }

    /// The same elements in the same order, in another shape. `None` if no strides walk them so.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut runs = collapse(&self.shape(), &[self.strides()]);
        let mut axes: Axes = shape.iter().map(|&len| (len, 0)).collect();
        for (len, stride) in axes.iter_mut().rev().filter(|axis| axis.0 != 1) {
            let run = runs.last_mut().filter(|run| *len > 0 && run.len.is_multiple_of(*len))?;
            *stride = run.strides[0];
            (run.len, run.strides[0]) = (run.len / *len, stride.wrapping_mul(*len as isize));
            runs.pop_if(|run| run.len == 1);
        }
        runs.is_empty().then_some(Self { axes, ..*self })
    }

    /// The same walk, with its axes split so that each stays within one dimension of a tensor of
    /// `shape`. `None` if there is no such split.
    pub(crate) fn aligned_to(&self, shape: &[usize]) -> Option<Self> {
        let (dims, mut axes) = (Self::of(shape).squeezed().axes, Axes::new());
        for &(mut len, mut stride) in self.axes.iter().rev().filter(|axis| axis.0 != 1) {
            while let Some(&(size, unit)) = dims.iter().find(|dim| dim.1 <= stride)
                && let Ok(fitting) = usize::try_from(size as isize * unit / stride)
                && fitting < len
                && (len - 1) as isize * stride >= size as isize * unit
            {
                let is_even = fitting > 1 && len.is_multiple_of(fitting);
                axes.push(is_even.then_some((fitting, stride))?);
                (len, stride) = (len / fitting, stride * fitting as isize);
            }
            axes.push((len, stride));
        }
        axes.reverse();
        Some(Self { axes, ..*self })
    }

    /// What `walk` would read of a copy of this view, if each of its axes stays within one of these.
    pub(crate) fn then(&self, walk: &Self) -> Option<Self> {
        let own = self.clone().squeezed();
        let dims = Self::of(&own.shape()).axes;
        let index = |&(len, unit): &(usize, isize)| walk.offset / unit % len as isize;
        let mut last: SmallVec<[_; 6]> = dims.iter().map(index).collect();
        let offset = last.iter().zip(&own.axes).map(|(index, axis)| index * axis.1).sum::<isize>();
        let follow = |&(len, stride): &(usize, isize)| {
            if stride == 0 {
                return Some((len, 0));
            }
            let dim = dims.iter().position(|dim| dim.1 <= stride)?;
            let ((size, unit), step) = (dims[dim], stride / dims[dim].1);
            last[dim] += (len as isize - 1) * step;
            (stride % unit == 0 && last[dim] < size as isize).then(|| (len, step * own.axes[dim].1))
        };
        let axes = walk.axes.iter().map(follow).collect::<Option<_>>()?;
        Some(Self { source_len: self.source_len, offset: self.offset + offset, axes })
    }

    /// Whether it has each element of its tensor once, in order.
    pub fn is_whole(&self) -> bool {
        let mut walked = self.axes.iter().rev().filter(|axis| axis.0 != 1);
        let len = walked.try_fold(1, |len, axis| (axis.1 == len as isize).then(|| len * axis.0));
        self.offset == 0 && len == Some(self.source_len)
    }

    /// Whether its rows run across those of its tensor. Such a view is best read by a copy.
    pub fn transposes(&self) -> bool {
        let mut walked = self.axes.iter().rev().filter(|axis| axis.0 != 1 && axis.1 != 0);
        walked.next().is_some_and(|last| last.1 > 1) && walked.any(|axis| axis.1 == 1)
    }

    pub(crate) fn strides(&self) -> Vec<isize> {
        self.axes.iter().map(|axis| axis.1).collect()
    }

    /// Checks that the view stays within a tensor's limits, and gives the elements that it needs.
    pub(crate) fn needed(&self) -> Result<usize> {
        let (shape, offset) = (self.shape(), self.offset);
        if Tensor::checked_len(DType::U8, &shape)? == 0 {
            return Ok(0);
        }
        let [first, last] = reach(offset, self.axes.iter().copied());
        ensure!(
            first >= 0 && last < self.source_len.min(isize::MAX as usize) as i128,
            "strides {:?} from element {offset} leave the tensor, over shape {shape:?}",
            self.strides()
        );
        Ok(last as usize + 1)
    }

    /// The most equal parts that both the view and its tensor can be cut into, so that each part of
    /// the view lies in the same part of the tensor. Any divisor of that number does as well.
    pub(crate) fn parts(&self) -> usize {
        let runs = collapse(&self.shape(), &[self.strides()]);
        let Some((outer, inner)) = runs.split_first() else { return 1 };
        let [first, last] = reach(self.offset, inner.iter().map(|run| (run.len, run.strides[0])));
        let stride = outer.strides[0] as i128;
        let covers = outer.len as i128 * stride == self.source_len as i128;
        if covers && first >= 0 && last < stride { outer.len.max(1) } else { 1 }
    }
}

/// The positions of the first and the last element that these axes reach from `offset`.
fn reach(offset: isize, axes: impl Iterator<Item = (usize, isize)>) -> [i128; 2] {
    axes.fold([offset as i128; 2], |[first, last], (len, stride)| {
        let span = (len as i128 - 1) * stride as i128;
        [first.saturating_add(span.min(0)), last.saturating_add(span.max(0))]
    })
}
