//! Windows over images that hold their padding.

use super::{Slide, Windows};
use crate::Cpu;
use bytemuck::Pod;

impl Slide {
    /// How far the windows reach, from the start of the padding.
    fn reach(&self) -> Option<usize> {
        let last = self.count.checked_sub(1)?.checked_mul(self.stride)?;
        last.checked_add((self.window - 1) * self.dilation + 1)
    }
}

impl Windows {
    pub(crate) fn has_padding(&self) -> bool {
        self.axes.iter().any(|it| it.before > 0 || it.reach().is_none_or(|reach| reach > it.size))
    }

    /// The same windows over padded images. `None` if there are no windows, or too many pixels.
    pub(crate) fn padded(&self) -> Option<Self> {
        let mut slides = self.axes;
        for slide in slides.iter_mut().filter(|_| self.has_padding()) {
            (slide.size, slide.before) = (slide.reach()?, 0);
        }
        Self::new(self.batch, &slides[3 - self.rank..], self.channels).ok()
    }

    /// Copies `images` to those that the [`padded`](Self::padded) windows slide over.
    pub(crate) fn pad<T: Pod + Send + Sync>(
        &self,
        cpu: &Cpu,
        padded: &Self,
        images: &[T],
        to: &mut [T],
    ) {
        let ([depth, height, width], [planes, lines, pixels]) =
            (self.axes, padded.axes.map(|slide| slide.size));
        let (channels, before) = (self.channels, width.before.min(pixels));
        let (line_len, inside) = (pixels * channels, width.size.min(pixels - before) * channels);
        cpu.for_each_chunk(to, line_len, 1, |start, to| {
            for (line, to) in (start / line_len..).zip(to.chunks_exact_mut(line_len)) {
                // A position in the padding wraps round, or is past the image's size.
                let z = (line / lines % planes).wrapping_sub(depth.before);
                let y = (line % lines).wrapping_sub(height.before);
                if z >= depth.size || y >= height.size {
                    to.fill(T::zeroed());
                    continue;
                }
                let row = (line / lines / planes * depth.size + z) * height.size + y;
                let (left, to) = to.split_at_mut(before * channels);
                let (to, right) = to.split_at_mut(inside);
                left.fill(T::zeroed());
                to.copy_from_slice(&images[row * width.size * channels..][..inside]);
                right.fill(T::zeroed());
            }
        });
    }

    /// The distance of each tap from the first. There must be no padding.
    pub(crate) fn tap_offsets(&self) -> impl Iterator<Item = usize> {
        let [depth, height, width] = self.axes;
        (0..self.taps()).map(move |tap| {
            let (row, x) = (tap / width.window, tap % width.window * width.dilation);
            let (z, y) =
                (row / height.window * depth.dilation, row % height.window * height.dilation);
            ((z * height.size + y) * width.size + x) * self.channels
        })
    }

    /// Writes where each window starts, from the `first` on. There must be no padding.
    pub(crate) fn corners(&self, first: usize, mut corners: &mut [u32]) {
        let ([depth, height, width], step) = (self.axes, self.step() as u32);
        let (mut line, mut x) = (first / width.count, first % width.count);
        while !corners.is_empty() {
            let (plane, y) = (line / height.count, line % height.count * height.stride);
            let plane = plane / depth.count * depth.size + plane % depth.count * depth.stride;
            let pixel = (plane * height.size + y) * width.size + x * width.stride;
            let (part, rest) = corners.split_at_mut(corners.len().min(width.count - x));
            for (at, corner) in (0..).zip(part) {
                *corner = (pixel * self.channels) as u32 + at * step;
            }
            (corners, line, x) = (rest, line + 1, 0);
        }
    }
}
