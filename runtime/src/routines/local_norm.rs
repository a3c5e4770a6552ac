//! Normalising each element by the channels near it.

use opsmith_model::{Result, ensure};
use std::ops::Range;

/// The attrs of `LRN` and of its gradient.
pub(crate) struct LocalNorm {
    radius: usize,
    bias: f32,
    pub alpha: f32,
}

/// The work for one element, where copying it is 1.
pub(crate) const LOCAL_NORM_COST: usize = 32;

/// About how many sums are worked on together.
const RUN_LEN: usize = 2048;

impl LocalNorm {
    pub fn new(depth_radius: i64, bias: f32, alpha: f32) -> Result<Self> {
        ensure!((0..=i32::MAX.into()).contains(&depth_radius), "`depth_radius` is out of range");
        Ok(Self { radius: depth_radius as usize, bias, alpha })
    }

    /// The channels near one, of a pixel that has `len`.
    pub fn near(&self, channel: usize, len: usize) -> Range<usize> {
        channel.saturating_sub(self.radius)..len.min(channel + self.radius + 1)
    }

    /// What each channel of some pixels is divided by, before the power is taken. The compiler
    /// vectorizes its loops.
    #[inline(always)]
    pub fn bases(&self, pixels: &[f32], len: usize, bases: &mut [f32]) {
        // Zeros between the pixels let one long loop sum the windows of many.
        let radius = self.radius.min(len);
        let (pitch, together) = (len + radius, RUN_LEN.div_ceil(len + radius));
        let mut squares = vec![0.0; together * pitch + 2 * radius];
        let mut sums = vec![0.0; together * pitch];
        for (pixels, bases) in pixels.chunks(together * len).zip(bases.chunks_mut(together * len)) {
            for (squares, pixel) in squares[radius..].chunks_mut(pitch).zip(pixels.chunks(len)) {
                squares.iter_mut().zip(pixel).for_each(|(square, x)| *square = x * x);
            }
            sums.fill(0.0);
            for near in 0..=2 * radius {
                sums.iter_mut().zip(&squares[near..]).for_each(|(sum, square)| *sum += square);
            }
            for (bases, sums) in bases.chunks_mut(len).zip(sums.chunks(pitch)) {
                bases.iter_mut().zip(sums).for_each(|(it, sum)| *it = self.bias + self.alpha * sum);
            }
        }
    }
}
