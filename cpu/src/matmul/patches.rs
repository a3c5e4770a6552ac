//! The matrix that has a row for each window, read from the images with no copy of each window.
//!
//! Once the images are padded, every element is at the corner of its window plus the offset of its
//! tap. The kernel reads by those two lists, and exchanging them transposes the matrix.

use super::adjust::Operands;
use super::kernel::{Multiply, Panel, TILE_ROWS, widths};
use super::offsets::{Offsets, Rows};
use crate::memory::{RowsMut, span, with_scratch};
use crate::{Cpu, Level, Windows};
use opsmith_model::{DType, Result, Tensor};
use std::ops::Range;

/// The windows that a filter's gradient is summed over in one pass.
const PASS: usize = 256;

pub struct Patches {
    /// The same windows, over images that have their padding.
    padded: Windows,
    /// For each column, its element's distance from the corner.
    taps: Vec<u32>,
}

impl Patches {
    /// For groups of `depth` channels. `None` if there are no elements, or if the padded images would
    /// be far larger than both the images and the matrix.
    pub fn new(windows: &Windows, depth: usize) -> Option<Self> {
        let padded = windows.padded()?;
        // No tensor of `f32` is so large that a position in it needs more than 32 bits.
        let len = Tensor::checked_len(DType::F32, &[padded.input_len()]).ok()?;
        let whole = windows.count().saturating_mul(windows.taps() * windows.channels());
        if depth == 0 || whole == 0 || len > whole.max(2 * windows.input_len()) {
            return None;
        }
        let taps = padded.tap_offsets().flat_map(|tap| (tap..tap + depth).map(|it| it as u32));
        Some(Self { taps: taps.collect(), padded })
    }

    /// Lends `read` the images that `windows` slide over, with their padding.
    pub fn with_padding<T: Multiply>(
        &self,
        cpu: &Cpu,
        windows: &Windows,
        images: &[T],
        read: impl FnOnce(&[T]) -> Result<()>,
    ) -> Result<()> {
        if !windows.has_padding() {
            return read(images);
        }
        with_scratch(self.padded.input_len(), |padded| {
            windows.pad(cpu, &self.padded, images, padded);
            read(padded)
        })
    }

    /// The offsets of some columns.
    pub fn columns(&self, columns: Range<usize>) -> Offsets<'_> {
        Offsets::new(&self.taps[columns])
    }

    /// Fills `corners` with those of the windows from the `first` on.
    pub fn corners(&self, first: usize, corners: &mut [u32]) {
        self.padded.corners(first, corners);
    }

    /// Sets some rows of a filter's gradient, from the `first` on, to what these `windows` give: the
    /// transposed patches times `grads`, which have a row of `outputs` for each window.
    pub fn gradient<T: Multiply>(
        &self,
        level: Level,
        [padded, grads]: [&[T]; 2],
        windows: Range<usize>,
        [first, outputs]: [usize; 2],
        sums: &mut [T],
    ) -> Result<()> {
        let ([lanes, width], height) = (widths(level, size_of::<T>()), sums.len() / outputs);
        let mut sums = RowsMut::new(sums, [height, outputs], outputs);
        let (rows, mut corners) = (Rows::At(&self.taps[first..][..height]), [0; PASS]);
        with_scratch(PASS * width, |room| {
            for start in windows.clone().step_by(PASS) {
                let corners = &mut corners[..PASS.min(windows.end - start)];
                self.corners(start, corners);
                let steps = Offsets::new(corners);
                for column in (0..outputs).step_by(width) {
                    let size = [corners.len(), width.min(outputs - column)];
                    let (from, row) =
                        (&grads[start * outputs + column..], size[1].next_multiple_of(lanes));
                    let is_cheap = outputs <= 2 * width || height <= 4 * TILE_ROWS;
                    let (b, b_stride) =
                        if is_cheap && outputs > 1 && span([size[0], row], outputs) <= from.len() {
                            (from, outputs)
                        } else {
                            let to = RowsMut::new(room, size, row);
                            T::copy(level, from, outputs, &Operands::default(), to);
                            (&*room, row)
                        };
                    let panel = Panel {
                        resume: start > windows.start,
                        ..Panel::new(padded, rows, steps, b, b_stride)
                    };
                    T::multiply(level, &panel, sums.columns(column..column + size[1]));
                }
            }
            Ok(())
        })
    }
}
