//! Windows that slide over images whose channels come last.

mod backward;
mod fold;
mod padding;

pub use backward::Spread;
pub use fold::Fold;

use crate::Cpu;
use crate::elementwise::Conversion;
use crate::memory::expect;
use crate::reference::computed_as;
use crate::simd::{Lane, dispatch, load_partial, store_partial, with_lane};
use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use opsmith_model::{DType, Result, Tensor, ensure};
use smallvec::SmallVec;
use std::ops::Range;

/// How a window slides along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// The size of the image.
    pub size: usize,
    /// How many windows there are.
    pub count: usize,
    /// How many elements, or taps, a window has.
    pub window: usize,
    /// The distance between windows.
    pub stride: usize,
    /// The distance between taps.
    pub dilation: usize,
    /// The padding before the image.
    pub before: usize,
}

impl Slide {
    const FLAT: Self = Self { size: 1, count: 1, window: 1, stride: 1, dilation: 1, before: 0 };

    /// The taps of a window that are not in the padding.
    #[inline]
    fn taps(&self, window: usize) -> Range<usize> {
        let (start, end) = (window * self.stride, self.before + self.size);
        if start >= self.before && start + (self.window - 1) * self.dilation < end {
            return 0..self.window;
        }
        let reach =
            |edge: usize| edge.saturating_sub(start).div_ceil(self.dilation).min(self.window);
        reach(self.before)..reach(end)
    }

    /// The first window whose last tap is past the image, if some window has no padding.
    fn end_of_whole(&self) -> usize {
        (self.before + self.size - 1 - (self.window - 1) * self.dilation) / self.stride + 1
    }

    /// The position in the image of one of [`Slide::taps`].
    #[inline]
    fn position(&self, window: usize, tap: usize) -> usize {
        window * self.stride + tap * self.dilation - self.before
    }
}

/// The windows over a batch of images with up to three spatial axes. Each makes one pixel.
#[derive(Clone, Debug)]
pub struct Windows {
    batch: usize,
    /// The innermost is last; missing ones are flat.
    axes: [Slide; 3],
    rank: usize,
    channels: usize,
}

/// A row of an image that a line of windows reads.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    /// The row's first pixel, in the whole batch.
    pub pixel: usize,
    /// The window's first tap in that row.
    pub tap: usize,
}

/// Where a tap's channels start, in the images and in the weights.
type Tap = [usize; 2];

impl Windows {
    /// Plans the windows over `batch` images.
    pub fn new(batch: usize, slides: &[Slide], channels: usize) -> Result<Self> {
        let (mut axes, rank) = ([Slide::FLAT; 3], slides.len());
        ensure!(rank <= axes.len(), "windows have at most three axes");
        axes[3 - rank..].copy_from_slice(slides);
        let in_range = |slide: &Slide| {
            let steps = [slide.window, slide.stride, slide.dilation];
            steps.iter().all(|step| (1..=i32::MAX as usize).contains(step))
        };
        ensure!(axes.iter().all(in_range), "a window, stride or dilation is out of range");
        let windows = Self { batch, axes, rank, channels };
        Tensor::checked_len(
            DType::U8,
            &[&[batch, channels][..], &axes.map(|it| it.size)].concat(),
        )?;
        Tensor::checked_len(DType::U8, &[&[channels][..], &axes.map(|it| it.window)].concat())?;
        Tensor::checked_len(DType::U8, &windows.shape(channels))?;
        Ok(windows)
    }

    /// The shape of a result whose pixels have this many channels.
    pub fn shape(&self, channels: usize) -> Vec<usize> {
        let counts = self.axes[3 - self.rank..].iter().map(|slide| slide.count);
        [self.batch].into_iter().chain(counts).chain([channels]).collect()
    }

    /// The number of windows.
    pub fn count(&self) -> usize {
        self.batch * self.volume(|slide| slide.count)
    }

    /// The number of taps in a window.
    pub fn taps(&self) -> usize {
        self.volume(|slide| slide.window)
    }

    /// The number of channels in a pixel of the images.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// The same windows over images that lack this much padding, before and after each spatial axis.
    pub fn unpadded(&self, padding: &[[usize; 2]]) -> Option<Self> {
        let mut windows = self.clone();
        for (slide, [before, after]) in windows.axes[3 - self.rank..].iter_mut().zip(padding) {
            (slide.size, slide.before) =
                (slide.size.checked_sub(before + after)?, slide.before + before);
        }
        (padding.len() == self.rank).then_some(windows)
    }

    pub(crate) fn batch(&self) -> usize {
        self.batch
    }

    /// The slide along the innermost axis.
    #[inline]
    pub(crate) fn across(&self) -> Slide {
        self.axes[2]
    }

    /// The slides down and across, if there are just those.
    #[inline]
    pub(crate) fn plane(&self) -> Option<[Slide; 2]> {
        (self.rank == 2).then(|| [self.axes[1], self.axes[2]])
    }

    /// The distance in the images from one window to the next in its line.
    #[inline]
    pub(crate) fn step(&self) -> usize {
        self.across().stride * self.channels
    }

    /// The number of elements in the images.
    pub(crate) fn input_len(&self) -> usize {
        self.batch * self.volume(|slide| slide.size) * self.channels
    }

    /// Whether the windows are the pixels themselves.
    pub(crate) fn are_pixels(&self) -> bool {
        self.axes.iter().all(|it| (it.window, it.stride, it.before, it.count) == (1, 1, 0, it.size))
    }

    fn volume(&self, side: impl Fn(&Slide) -> usize) -> usize {
        self.axes.iter().map(side).product()
    }

    /// The rows that one line of windows reads. Lines are counted through the whole batch.
    pub(crate) fn rows(&self, line: usize) -> SmallVec<[Row; 8]> {
        let [depth, height, width] = &self.axes;
        let (plane, y) = (line / height.count, line % height.count);
        let (image, z) = (plane / depth.count, plane % depth.count);
        let mut rows = SmallVec::new();
        for front in depth.taps(z) {
            let plane = image * depth.size + depth.position(z, front);
            for top in height.taps(y) {
                let pixel = (plane * height.size + height.position(y, top)) * width.size;
                rows.push(Row { pixel, tap: (front * height.window + top) * width.window });
            }
        }
        rows
    }

    /// Calls `visit` with each of `windows`, its taps that are not in the padding, and a distance to
    /// add to their places in the images. Neighbours that have the same taps share a list.
    #[inline(always)]
    fn for_each_window(&self, windows: Range<usize>, mut visit: impl FnMut(usize, &[Tap], usize)) {
        let (width, channels, mut taps) =
            (&self.axes[2], self.channels, SmallVec::<[Tap; 32]>::new());
        let mut window = windows.start;
        while window < windows.end {
            let (line, mut x) = (window / width.count, window % width.count);
            let (rows, end) = (self.rows(line), width.count.min(x + windows.end - window));
            while x < end {
                let inside = width.taps(x);
                taps.clear();
                for row in &rows {
                    for tap in inside.clone() {
                        let pixel = row.pixel + width.position(x, tap);
                        taps.push([pixel * channels, (row.tap + tap) * channels]);
                    }
                }
                let is_whole = inside.len() == width.window;
                let (alike, taps) =
                    (if is_whole { end.min(width.end_of_whole()) - x } else { 1 }, &*taps);
                for at in 0..alike {
                    visit(window + at, taps, at * self.step());
                }
                (window, x) = (window + alike, x + alike);
            }
        }
    }

    /// Calls `visit` with neighbours among `windows`, counted from the first, and each run of their
    /// elements that lies in the image: its positions in a window, and that of its first element in
    /// the images, for the first neighbour. The others' are a [`Self::step`] apart.
    ///
    /// Windows that reach into the padding are first visited whole, with no place in the images.
    /// A window has `depth` channels, from channel 0 on.
    #[inline(always)]
    pub(crate) fn for_each_run(
        &self,
        windows: Range<usize>,
        depth: usize,
        mut visit: impl FnMut(Range<usize>, Range<usize>, Option<usize>),
    ) {
        let width = self.across();
        let is_dense = width.dilation == 1 && depth == self.channels;
        for line in windows.start / width.count..windows.end.div_ceil(width.count) {
            let (rows, first) = (self.rows(line), line * width.count);
            let (mut x, end) =
                (windows.start.saturating_sub(first), width.count.min(windows.end - first));
            while x < end {
                let taps = width.taps(x);
                let next =
                    if taps.len() == width.window { end.min(width.end_of_whole()) } else { x + 1 };
                let alike = first + x - windows.start..first + next - windows.start;
                if rows.len() * taps.len() < self.taps() {
                    visit(alike.clone(), 0..self.taps() * depth, None);
                }
                let run = if is_dense { taps.len().max(1) } else { 1 };
                for row in &rows {
                    for tap in taps.clone().step_by(run) {
                        let elements = (row.tap + tap) * depth..(row.tap + tap + run) * depth;
                        let pixel = row.pixel + width.position(x, tap);
                        visit(alike.clone(), elements, Some(pixel * self.channels));
                    }
                }
                x = next;
            }
        }
    }

    /// Writes to `images` the sum of all windows, each at its place. `patches` has a row for each
    /// window, with all channels of each tap.
    pub fn overlap(&self, cpu: &Cpu, patches: &Tensor, images: &mut Tensor) -> Result<()> {
        let (dtype, wide) = (patches.dtype(), computed_as(patches.dtype()));
        ensure!(dtype.is_float() || dtype.is_int(), "windows of {dtype} cannot be added");
        expect(patches, dtype, self.count().saturating_mul(self.taps() * self.channels))?;
        expect(images, dtype, self.input_len())?;
        let narrow = Conversion::cast(wide, dtype, images.len())?;
        Conversion::after(&narrow, cpu, images.bytes_mut()?, |images| {
            let widen = Conversion::cast(dtype, wide, patches.len())?;
            Conversion::before(&widen, cpu, patches.bytes(), |patches| {
                images.fill(0);
                with_lane!(wide, T => self.add::<T>(cpu, cast_slice(patches), cast_slice_mut(images)));
                Ok(())
            })
        })
    }

    fn add<T: Lane>(&self, cpu: &Cpu, patches: &[T], images: &mut [T]) {
        if patches.is_empty() || images.is_empty() {
            return;
        }
        let (image_len, count) = (images.len() / self.batch, self.count() / self.batch);
        let patch_len = self.taps() * self.channels;
        cpu.for_each_chunk(images, image_len, self.taps(), |start, images| {
            let windows = start / image_len * count..(start + images.len()) / image_len * count;
            let patches = &patches[windows.start * patch_len..];
            self.for_each_run(windows, self.channels, |windows, run, target| {
                let Some(target) = target else { return };
                for (window, target) in windows.zip((target - start..).step_by(self.step())) {
                    let (from, to) =
                        (&patches[window * patch_len..][run.clone()], &mut images[target..]);
                    dispatch!(cpu.level(), simd => add_to(simd, from, &mut to[..from.len()]));
                }
            });
        });
    }
}

#[inline(always)]
fn add_to<S: Simd, T: Lane>(simd: S, from: &[T], to: &mut [T]) {
    let (zero, lanes) = (T::Vector::splat(simd, T::zeroed()), T::Vector::<S>::LEN);
    for (from, to) in from.chunks(lanes).zip(to.chunks_mut(lanes)) {
        store_partial(load_partial(from, zero) + load_partial(to, zero), to);
    }
}
