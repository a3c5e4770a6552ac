//! Where the pixels of a resized image lie in the original.

use opsmith_model::{Result, ensure};

/// What resizing keeps in place.
#[derive(Clone, Copy)]
pub(crate) struct Anchors {
    pub align_corners: bool,
    pub half_pixel_centers: bool,
}

impl Anchors {
    /// Where the rows and the columns of images of shape `to` lie in those of shape `from`.
    /// They are `f32`, as TensorFlow's are, so that a tie falls the same way.
    pub fn coordinates(self, from: &[usize], to: &[usize]) -> Result<[Vec<f32>; 2]> {
        ensure!(to[1] > 0 && to[2] > 0, "`size` must be positive");
        Ok([1, 2].map(|axis| {
            let corner = usize::from(self.align_corners && to[axis] > 1);
            let scale = (from[axis] - corner) as f32 / (to[axis] - corner) as f32;
            let centre = if self.half_pixel_centers { 0.5 } else { 0.0 };
            // An empty batch may claim any size.
            let len = if to[0] == 0 { 0 } else { to[axis] };
            (0..len).map(|at| (at as f32 + centre) * scale).collect()
        }))
    }
}
