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

impl LocalNorm {
    pub fn new(depth_radius: i64, bias: f32, alpha: f32) -> Result<Self> {
        ensure!((0..=i32::MAX.into()).contains(&depth_radius), "`depth_radius` is out of range");
        Ok(Self { radius: depth_radius as usize, bias, alpha })
    }

    /// The channels near one, of a pixel that has `len`.
    pub fn near(&self, channel: usize, len: usize) -> Range<usize> {
        channel.saturating_sub(self.radius)..len.min(channel + self.radius + 1)
    }

    /// The [`LocalNorm::base`] of each channel, in loops that the compiler vectorizes.
    #[inline(always)]
    pub fn bases(&self, pixel: &[f32], bases: &mut [f32]) {
        let (radius, add) =
            (self.radius.min(pixel.len()), |(sum, x): (&mut f32, &f32)| *sum += x * x);
        bases.fill(0.0);
        (1..=radius).rev().for_each(|below| bases[below..].iter_mut().zip(pixel).for_each(add));
        (0..=radius).for_each(|above| bases.iter_mut().zip(&pixel[above..]).for_each(add));
        bases.iter_mut().for_each(|base| *base = self.bias + self.alpha * *base);
    }

    /// What a channel is divided by, before the power is taken.
    pub fn base(&self, pixel: &[f32], channel: usize) -> f32 {
        let squares = pixel[self.near(channel, pixel.len())].iter().map(|x| x * x);
        self.bias + self.alpha * squares.sum::<f32>()
    }
}
