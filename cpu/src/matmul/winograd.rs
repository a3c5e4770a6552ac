//! Convolves with 3 × 3 filters by Winograd's minimal filtering (Lavin and Gray, 2016).
//!
//! A tile of the image and the filter are each evaluated at a grid of points. Each point then has
//! one matrix product, and the results are interpolated from those: 36 multiplications make 4 × 4
//! results, where 144 would directly.
#![allow(unsafe_code)]

mod transform;

pub use transform::transform_filter;

use super::adjust::Operands;
use super::grid::{Block, FEW_PANELS, FEW_ROWS, Grid};
use super::kernel::{Multiply, Panel, load};
use super::offsets::{MAX_ADJACENT, Offsets, Rows};
use super::pack::Layout;
use super::sink::Sink;
use crate::memory::{LINE, RowsMut, with_scratch};
use crate::simd::{dispatch, store_partial, unroll, vectorize};
use crate::{Cpu, Slide, Windows};
use fearless_simd::prelude::*;
use opsmith_model::Result;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use transform::{MAX_SPAN, evaluate, interpolate};

pub const TAPS: usize = 9;

/// The elements in a cache line, and in the widest vector.
const LINE_LEN: usize = LINE / size_of::<f32>();

/// With fewer rows than this, a product waits for its weights.
const ROWS_TO_HIDE_WEIGHTS: usize = 14;

/// The multiplications that take as long as transforming one element.
const PRODUCTS_PER_TRANSFORM: usize = 6;

/// The tiles in a chunk. Large filters come from afar, so each reading of them serves more tiles.
const FEW_TILES: usize = 24;
const MANY_TILES: usize = 48;
const CHANNELS_PER_TILE: usize = 8;

/// The chunks in a block.
const BLOCK_CHUNKS: usize = 4;

/// The number of points for tiles of results with this side.
pub const fn points(side: usize) -> usize {
    (side + 2) * (side + 2)
}

pub fn applies_to(windows: &Windows) -> bool {
    let fits = |slide: &Slide| (slide.window, slide.stride, slide.dilation) == (3, 1, 1);
    windows.plane().is_some_and(|slides| slides.iter().all(fits))
        && (LINE_LEN..=MAX_ADJACENT).contains(&windows.channels())
}

/// The side of tile that is quickest, if it is far quicker than convolving directly.
pub fn best_side(windows: &Windows, outputs: usize) -> Option<usize> {
    let [down, across] = windows.plane().filter(|_| outputs > 1 && applies_to(windows))?;
    let inputs = windows.channels();
    let cost = |side: usize| {
        let tiles = windows.batch() * down.count.div_ceil(side) * across.count.div_ceil(side);
        let products = tiles.max(ROWS_TO_HIDE_WEIGHTS) * inputs * outputs;
        points(side) * (products + tiles * (inputs + outputs) * PRODUCTS_PER_TRANSFORM)
    };
    let direct = windows.count() * TAPS * inputs * outputs;
    let best = [2, 4].into_iter().min_by_key(|&side| cost(side));
    best.filter(|&side| cost(side) < direct / 4 * 3)
}

/// One run of a convolution whose filter is transformed.
pub struct Job<'a> {
    pub windows: &'a Windows,
    pub side: usize,
    /// That of one point's matrix.
    pub layout: Layout,
    pub images: &'a [f32],
    pub panels: &'a [f32],
    pub adjust: Operands<'a, f32>,
}

/// Tiles that are multiplied together, and their values at each point.
struct Chunk<'a> {
    /// Counted through the whole batch.
    tiles: Range<usize>,
    /// For each point a plane, in which each tile has a row.
    values: &'a mut [f32],
    plane: usize,
    row: usize,
}

impl Job<'_> {
    /// Gives whether all results are finite. One that is not may have spoilt the rest of its tile.
    pub fn run(&self, cpu: &Cpu, sink: &Sink<'_, f32>) -> Result<bool> {
        let (Layout { k, n, .. }, [down, across]) = (self.layout, self.tiles());
        assert_eq!(self.images.len(), self.windows.input_len());
        let most_tiles = (k / CHANNELS_PER_TILE).clamp(FEW_TILES, MANY_TILES);
        let grid = Grid {
            matrices: 1,
            bands: [self.windows.batch() * down, across],
            depth: points(self.side) * k,
            layout: &self.layout,
            limits: [(BLOCK_CHUNKS * most_tiles).div_ceil(across), usize::MAX],
            few_rows: FEW_ROWS,
            few_panels: FEW_PANELS,
        };
        let is_finite = AtomicBool::new(true);
        grid.for_each(cpu, &|block| {
            let [first, end] = [block.rows.start, block.rows.end].map(|it| self.pixel(it * across));
            let (start, size) =
                (first * n + block.columns.start, [end - first, block.columns.len()]);
            let mut compute =
                |to: RowsMut<'_, f32>| self.compute(block, most_tiles, to, &is_finite);
            // SAFETY: the blocks do not overlap, and each is visited once.
            unsafe { sink.fill(start, size, n, &mut compute) }
        })?;
        Ok(is_finite.into_inner())
    }

    fn slides(&self) -> [Slide; 2] {
        self.windows.plane().expect("the method applies to the windows")
    }

    /// The numbers of tiles down and across an image.
    fn tiles(&self) -> [usize; 2] {
        self.slides().map(|slide| slide.count.div_ceil(self.side))
    }

    /// A tile's image, and the row and column of its first result.
    fn corner(&self, tile: usize) -> [usize; 3] {
        let [down, across] = self.tiles();
        [tile / across / down, tile / across % down * self.side, tile % across * self.side]
    }

    /// The position of a tile's first result among all pixels.
    fn pixel(&self, tile: usize) -> usize {
        let ([image, y, x], [down, across]) = (self.corner(tile), self.slides());
        (image * down.count + y) * across.count + x
    }

    fn compute(
        &self,
        block: &Block,
        most_tiles: usize,
        mut results: RowsMut<'_, f32>,
        is_finite: &AtomicBool,
    ) -> Result<()> {
        let (Layout { level, k, width, .. }, across) = (self.layout, self.tiles()[1]);
        let (first, count) = (block.rows.start * across, block.rows.len() * across);
        let (chunks, points) = (count.div_ceil(most_tiles), points(self.side));
        // An odd number of lines keeps the planes out of each other's cache sets.
        let plane = |row: usize| ((count.div_ceil(chunks) * row).div_ceil(LINE_LEN) | 1) * LINE_LEN;
        with_scratch(points * (plane(k) + plane(width)), |room| {
            let (inputs, products) = room.split_at_mut(points * plane(k));
            for chunk in 0..chunks {
                let tiles = first + chunk * count / chunks..first + (chunk + 1) * count / chunks;
                let mut inputs =
                    Chunk { tiles: tiles.clone(), values: inputs, plane: plane(k), row: k };
                dispatch!(level, simd => match self.side {
                    2 => self.evaluate_tiles::<_, 2>(simd, &mut inputs),
                    _ => self.evaluate_tiles::<_, 4>(simd, &mut inputs),
                });
                for column in block.columns.clone().step_by(width) {
                    let columns = column..block.columns.end.min(column + width);
                    let (tiles, row) = (tiles.clone(), self.layout.padded(columns.len()));
                    let mut products = Chunk { tiles, values: products, plane: plane(row), row };
                    self.multiply(&inputs, column, &mut products);
                    let to = results
                        .columns(column - block.columns.start..columns.end - block.columns.start);
                    let corner = [self.pixel(first), column];
                    if !dispatch!(level, simd => match self.side {
                        2 => self.interpolate_tiles::<_, 2>(simd, &products, corner, to),
                        _ => self.interpolate_tiles::<_, 4>(simd, &products, corner, to),
                    }) {
                        is_finite.store(false, Relaxed);
                    }
                }
            }
            Ok(())
        })
    }

    /// Multiplies each point's inputs by the panel of its matrix that starts at `column`.
    fn multiply(&self, inputs: &Chunk<'_>, column: usize, products: &mut Chunk<'_>) {
        let (Layout { level, k, .. }, row) = (self.layout, products.row);
        let panel = |point: usize| {
            let start = point * self.layout.packed_len() + column * k;
            self.panels.get(start..start + k * row).unwrap_or_default()
        };
        for point in 0..points(self.side) {
            let (a, rows) = (&inputs.values[point * inputs.plane..], Rows::Apart(inputs.row));
            let product = Panel::new(a, rows, Offsets::adjacent(k), panel(point), row);
            let panel = Panel { next: panel(point + 1), ..product };
            let to = &mut products.values[point * products.plane..];
            f32::multiply(level, &panel, RowsMut::new(to, [inputs.tiles.len(), row], row));
        }
    }

    #[inline(never)]
    fn evaluate_tiles<S: Simd, const SIDE: usize>(&self, simd: S, to: &mut Chunk<'_>) {
        vectorize!(simd, {
            let ([down, across], channels, lanes) = (self.slides(), to.row, S::f32s::LEN);
            let (zero, images, plane) = (S::f32s::splat(simd, 0.0), self.images, to.plane);
            for (index, tile) in to.tiles.clone().enumerate() {
                // A row or column in the padding wraps round, or is past the image's size.
                let [image, y, x] = self.corner(tile);
                let [top, left] = [y.wrapping_sub(down.before), x.wrapping_sub(across.before)];
                let values =
                    &mut to.values[index * channels..][..(points(SIDE) - 1) * plane + channels];
                for channel in (0..channels).step_by(lanes) {
                    // The last vector overlaps the one before it.
                    let channel = channel.min(channels - lanes);
                    let mut rows = [[zero; MAX_SPAN]; MAX_SPAN];
                    for (row, evaluated) in rows.iter_mut().enumerate().take(SIDE + 2) {
                        let (y, mut line) = (top.wrapping_add(row), [zero; MAX_SPAN]);
                        if y < down.size {
                            let start = (image * down.size + y) * across.size;
                            unroll!(column in SIDE + 2 => {
                                let x = left.wrapping_add(column);
                                if x < across.size {
                                    // SAFETY: the pixel is in the image, and the lanes are within it.
                                    line[column] = unsafe { load(simd, images, (start + x) * channels + channel) };
                                }
                            });
                        }
                        *evaluated = evaluate::<S, SIDE>(line);
                    }
                    unroll!(column in SIDE + 2 => {
                        let evaluated = evaluate::<S, SIDE>(column_of(&rows, column));
                        unroll!(row in SIDE + 2 => {
                            let start = (row * (SIDE + 2) + column) * plane + channel;
                            // SAFETY: `values` was cut to end with these channels in the last plane.
                            evaluated[row].store_slice(unsafe { values.get_unchecked_mut(start..start + lanes) });
                        });
                    });
                }
            }
        });
    }

    /// Writes the results of the tiles to a rectangle that starts at this pixel and column. Gives
    /// whether all are finite.
    #[inline(never)]
    fn interpolate_tiles<S: Simd, const SIDE: usize>(
        &self,
        simd: S,
        from: &Chunk<'_>,
        [first_pixel, first_column]: [usize; 2],
        mut to: RowsMut<'_, f32>,
    ) -> bool {
        vectorize!(simd, {
            let ([down, across], n, lanes) = (self.slides(), self.layout.n, S::f32s::LEN);
            let (zero, plane) = (S::f32s::splat(simd, 0.0), from.plane);
            let mut zero_if_finite = zero;
            for (index, tile) in from.tiles.clone().enumerate() {
                let ([_, y, x], pixel) = (self.corner(tile), self.pixel(tile));
                let [height, width] = [down.count - y, across.count - x].map(|rest| rest.min(SIDE));
                for lane in (0..from.row).step_by(lanes) {
                    let values = &from.values[index * from.row + lane..]
                        [..(points(SIDE) - 1) * plane + lanes];
                    let mut columns = [[zero; MAX_SPAN]; MAX_SPAN];
                    unroll!(column in SIDE + 2 => {
                        let mut line = [zero; MAX_SPAN];
                        unroll!(row in SIDE + 2 => {
                            // SAFETY: `values` was cut to end with these lanes in the last plane.
                            line[row] = unsafe { load(simd, values, (row * (SIDE + 2) + column) * plane) };
                        });
                        columns[column] = interpolate::<S, SIDE>(line);
                    });
                    for row in 0..height {
                        let line = interpolate::<S, SIDE>(column_of(&columns, row));
                        let (mut results, mut sum) = ([[zero]; SIDE], zero);
                        unroll!(at in SIDE => (results[at], sum) = ([line[at]], sum + line[at]));
                        zero_if_finite = sum.mul_add(zero, zero_if_finite);
                        let (pixel, column) = (pixel + row * across.count, first_column + lane);
                        self.adjust
                            .at(column, pixel * n + column)
                            .apply::<S, SIDE, 1>(&mut results, n);
                        unroll!(at in SIDE => if at < width {
                            store_partial(results[at][0], &mut to.row(pixel - first_pixel + at)[lane..]);
                        });
                    }
                }
            }
            zero_if_finite.simd_eq(zero).all_true()
        })
    }
}

#[inline(always)]
fn column_of<V: Copy>(square: &[[V; MAX_SPAN]; MAX_SPAN], column: usize) -> [V; MAX_SPAN] {
    let mut line = square[0];
    unroll!(row in MAX_SPAN => line[row] = square[row][column]);
    line
}
