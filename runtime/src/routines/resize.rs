//! Where the pixels of a resized image lie in the original.

use opsmith_model::{Result, ensure};

/// What resizing keeps in place.
#[derive(Clone, Copy)]
pub(crate) struct Anchors {
    pub align_corners: bool,
    pub half_pixel_centers: bool,
}

impl Anchors {
    /// The distance in the original between two neighbours in the result.
    pub fn scale(self, from: usize, to: usize) -> f32 {
        let corner = usize::from(self.align_corners && to > 1);
        (from - corner) as f32 / (to - corner) as f32
    }

    /// Where the rows and the columns of images of shape `to` lie in those of shape `from`.
    /// They are `f32`, as TensorFlow's are, so that a tie falls the same way.
    pub fn coordinates(self, from: &[usize], to: &[usize]) -> Result<[Vec<f32>; 2]> {
        ensure!(to[1] > 0 && to[2] > 0, "`size` must be positive");
        Ok([1, 2].map(|axis| {
            let scale = self.scale(from[axis], to[axis]);
            let centre = if self.half_pixel_centers { 0.5 } else { 0.0 };
            // An empty batch may claim any size.
            let len = if to[0] == 0 { 0 } else { to[axis] };
            (0..len).map(|at| (at as f32 + centre) * scale).collect()
        }))
    }
}
