//! Strides, and the merging of dimensions that can be walked as one.

use opsmith_model::{Result, ensure};

/// A dimension that several tensors are walked along together.
#[derive(Clone, Debug)]
pub struct Axis {
    pub len: usize,
    /// The step of each tensor, in elements.
    pub strides: Vec<isize>,
}

/// The strides with which a row-major tensor of shape `from` is read as one of shape `to`.
pub fn broadcast_strides(from: &[usize], to: &[usize]) -> Result<Vec<isize>> {
    let fits = from.iter().rev().zip(to.iter().rev()).all(|(&from, &to)| from == to || from == 1);
    ensure!(fits && from.len() <= to.len(), "shape {from:?} does not broadcast to {to:?}");
    let mut strides = vec![0; to.len()];
    let mut step = 1isize;
    for (stride, &len) in strides.iter_mut().rev().zip(from.iter().rev()) {
        *stride = if len == 1 { 0 } else { step };
        step = step.wrapping_mul(len as isize);
    }
    Ok(strides)
}

/// The fewest axes that walk `shape` with each tensor's `strides`, from the outermost. None has
/// length 1.
pub fn collapse(shape: &[usize], strides: &[Vec<isize>]) -> Vec<Axis> {
    let mut axes: Vec<Axis> = Vec::new();
    for (dim, &len) in shape.iter().enumerate().filter(|&(_, &len)| len != 1) {
        let strides: Vec<_> = strides.iter().map(|strides| strides[dim]).collect();
        let spans = strides.iter().map(|stride| stride.wrapping_mul(len as isize));
        let outer = axes.pop_if(|outer| spans.eq(outer.strides.iter().copied()));
        axes.push(Axis { len: len * outer.map_or(1, |outer| outer.len), strides });
    }
    axes
}

/// Where `tensor` has the element at row-major `position` along `axes`.
#[inline]
pub fn offset(axes: &[Axis], tensor: usize, mut position: usize) -> isize {
    let Some((outermost, inner)) = axes.split_first() else { return 0 };
    let mut offset = 0;
    for axis in inner.iter().rev() {
        offset += (position % axis.len) as isize * axis.strides[tensor];
        position /= axis.len;
    }
    offset + position as isize * outermost.strides[tensor]
}
