//! Computes a product block by block, in passes over its depth.
#![allow(unsafe_code)]

use super::MatMul;
use super::adjust::Operands;
use super::contraction::{Contraction, LEFT, PACKED, RESULT, RIGHT};
use super::grid::{Block, FEW_PANELS, FEW_ROWS, Grid};
use super::kernel::{Multiply, Panel, TILE_ROWS};
use super::left::{Left, Sources};
use super::offsets::{MAX_ADJACENT, Offsets, Rows};
use super::pack::Layout;
use super::sink::Sink;
use crate::Cpu;
use crate::axes::offset;
use crate::memory::{LINE, RowsMut, span, with_scratch};
use bytemuck::{cast_slice, cast_slice_mut};
use opsmith_model::Result;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// The most rows in a block, or twice that if they are short.
const BLOCK_ROWS: usize = 32 * TILE_ROWS;

/// The like where each block packs the right operand anew, and reads the left one where it lies.
const PACKING_BLOCK_ROWS: usize = 6 * BLOCK_ROWS;

/// The most bytes of a left row that are multiplied in one pass, or twice that if no block of the left
/// operand is meant to stay in the cache.
const DEPTH_BYTES: usize = 2048;

/// A right operand of this size stays in the L2 cache, so more blocks may read it at no cost.
const CACHED_BYTES: usize = 512 << 10;

/// The rows of an unpacked right operand that are streamed together.
const STREAMED_ROWS: usize = 16;

/// With no more rows than this, a product takes as long as reading its right operand does.
const STREAMING_ROWS: usize = 2;

/// One run of a [`MatMul`].
pub struct Job<'a, T> {
    pub plan: &'a MatMul,
    pub layout: Layout,
    pub sources: Sources<'a, T>,
    pub b: &'a [T],
    pub is_packed: bool,
    pub adjust: Operands<'a, T>,
}

impl<T: Multiply> Job<'_, T> {
    pub fn run(&self, cpu: &Cpu, sink: &Sink<'_, T>) -> Result<()> {
        let (contraction @ Contraction { batch, m, k, .. }, layout) =
            (&self.plan.contraction, &self.layout);
        let packs = !self.is_packed && !self.reads_in_place();
        let [fewest, most] = match (packs, self.copies_a()) {
            (false, _) if k.len * size_of::<T>() <= DEPTH_BYTES / 2 => [FEW_ROWS, 2 * BLOCK_ROWS],
            (false, _) => [FEW_ROWS, BLOCK_ROWS],
            (true, true) => [BLOCK_ROWS, 2 * BLOCK_ROWS],
            (true, false) => [BLOCK_ROWS, PACKING_BLOCK_ROWS],
        };
        let grid = Grid {
            matrices: contraction.matrices(),
            bands: [m.len, 1],
            depth: k.len,
            layout,
            limits: [(sink.max_area() / layout.n).clamp(fewest, most), sink.max_area()],
            few_rows: match layout.packed_len() * size_of::<T>() {
                _ if packs => most,
                ..=CACHED_BYTES => fewest / 2,
                _ => fewest,
            },
            few_panels: match sink {
                Sink::Output(_) if self.is_packed && !self.copies_a() && m.len > TILE_ROWS => 1,
                _ if self.is_streamed() => layout.n.div_ceil(layout.width * cpu.threads()),
                _ => FEW_PANELS,
            },
        };
        // A run starts with the weights that the last one left in the cache.
        let is_backward = self.is_streamed() && self.plan.is_backward.0.fetch_not(Relaxed);
        grid.for_each(cpu, &|block| {
            let (size, stride) = ([block.rows.len(), block.columns.len()], m.strides[RESULT]);
            let matrix = offset(batch, RESULT, block.matrix) as usize;
            let start = matrix + block.rows.start * stride + block.columns.start;
            let adjust = self.adjust.at(start % self.plan.columns, start);
            // SAFETY: the blocks do not overlap, and each is visited once.
            unsafe {
                sink.fill(start, size, stride, &mut |to| {
                    self.compute(block, is_backward, &adjust, to)
                })
            }
        })
    }

    fn compute(
        &self,
        block: &Block,
        is_backward: bool,
        adjust: &Operands<'_, T>,
        mut results: RowsMut<'_, T>,
    ) -> Result<()> {
        let (plan, Layout { level, k, width, .. }) = (self.plan, self.layout);
        let (Contraction { batch, m, .. }, rows) = (&plan.contraction, block.rows.len());
        let b = match self.is_packed {
            true => offset(batch, PACKED, block.matrix) as usize * self.layout.packed_len(),
            false => offset(batch, RIGHT, block.matrix) as usize,
        };
        let b = self.b.get(b..).unwrap_or_default();

        let copies_a = self.copies_a();
        let (pass, line) = (self.pass_depth(copies_a), LINE / size_of::<T>());
        // An odd number of lines keeps the copied rows out of each other's sets.
        let a_stride = if copies_a { (pass.div_ceil(line) | 1) * line } else { m.strides[LEFT] };
        let b_room = if self.is_packed { 0 } else { pass * width };
        let a_room = match &plan.left {
            Left::Windows(_, Some(_)) => (rows * size_of::<u32>()).div_ceil(size_of::<T>()),
            _ if copies_a => rows * a_stride,
            _ => 0,
        };
        with_scratch(b_room + a_room, |room| {
            let (b_room, a_room) = room.split_at_mut(b_room);
            if let Left::Windows(_, Some(patches)) = &plan.left {
                patches.corners(block.rows.start, &mut cast_slice_mut(a_room)[..rows]);
            }
            let mut steps = 0..pass;
            loop {
                let (depth, is_last) = (steps.len(), steps.end == k);
                let adjacent = |a| (a, Rows::Apart(a_stride), Offsets::adjacent(depth));
                let (a, starts, offsets) = if let Left::Windows(windows, Some(patches)) = &plan.left
                {
                    let images = self.sources.images(block.matrix * (k / windows.taps()));
                    (images, Rows::At(cast_slice(a_room)), patches.columns(steps.clone()))
                } else if copies_a {
                    let (part, to) = ([block.rows.clone(), steps.clone()], [rows, depth]);
                    let to = RowsMut::new(a_room, to, a_stride);
                    self.sources.copy(level, plan, block.matrix, part, to);
                    adjacent(&*a_room)
                } else {
                    let corner = [block.rows.start, steps.start];
                    adjacent(self.sources.starting_at(plan, block.matrix, corner))
                };
                let panels = block.columns.len().div_ceil(width);
                for panel in (0..panels).map(|at| if is_backward { panels - 1 - at } else { at }) {
                    let first = block.columns.start + panel * width;
                    let columns = first..block.columns.end.min(first + width);
                    // After its last panel, a thread is likely to take the block to the right.
                    let next = match (columns.end < block.columns.end, is_last) {
                        (true, _) => columns.end * k + steps.start * width,
                        (false, false) => block.columns.start * k + steps.end * width,
                        (false, true) => columns.end * k,
                    };
                    let next = b.get(next..b.len().min(next + depth * width));
                    let next = next.filter(|_| self.is_packed).unwrap_or_default();
                    let (b, b_stride) = self.panel(b, steps.clone(), columns.clone(), b_room);
                    let within = first - block.columns.start;
                    let adjust =
                        if is_last { adjust.at(within, within) } else { Default::default() };
                    let (resume, stride) = (steps.start > 0, m.strides[RESULT]);
                    let plain = Panel::new(a, starts, offsets, b, b_stride);
                    let panel = Panel { next, resume, adjust, stride, ..plain };
                    T::multiply(level, &panel, results.columns(within..within + columns.len()));
                }
                if is_last {
                    return Ok(());
                }
                steps = steps.end..k.min(steps.end + pass);
            }
        })
    }

    /// Whether the time goes to reading packed weights.
    fn is_streamed(&self) -> bool {
        self.is_packed && self.plan.contraction.m.len <= STREAMING_ROWS
    }

    /// Whether the rows of the left operand do not lie ready in memory.
    fn copies_a(&self) -> bool {
        let k = &self.plan.contraction.k;
        match self.plan.left {
            Left::Windows(_, Some(_)) => false,
            Left::Strided => k.len > 0 && k.strides[LEFT] != 1,
            _ => k.len > 0,
        }
    }

    /// Whether panels are read where they lie. Packing pays if their rows are far apart and much used.
    fn reads_in_place(&self) -> bool {
        let Layout { n, width, strides: [row, column], .. } = self.layout;
        let is_cheap = row <= 2 * width || self.plan.contraction.m.len <= 4 * TILE_ROWS;
        !self.is_packed && column == 1 && if n == 1 { row == 1 } else { is_cheap }
    }

    /// The rows of the right operand that each pass over a block takes. With one column they decide
    /// the order of additions, and so must depend on nothing but the depth.
    fn pass_depth(&self, copies_a: bool) -> usize {
        let Layout { k, n, width, .. } = self.layout;
        let most = if self.reads_in_place() && n > 2 * width {
            STREAMED_ROWS
        } else if self.is_packed && !copies_a && self.plan.contraction.m.len <= TILE_ROWS && n > 1 {
            MAX_ADJACENT
        } else if !self.is_packed && !copies_a && self.plan.contraction.m.len > BLOCK_ROWS && n > 1
        {
            MAX_ADJACENT.min(2 * DEPTH_BYTES / size_of::<T>())
        } else {
            DEPTH_BYTES / size_of::<T>()
        };
        if k <= most { k } else { k.div_ceil(k.div_ceil(most)) }
    }

    /// Some `rows` of the panel of `b` that has `columns`, and their stride.
    fn panel<'p>(
        &self,
        b: &'p [T],
        rows: Range<usize>,
        columns: Range<usize>,
        room: &'p mut [T],
    ) -> (&'p [T], usize) {
        let Layout { k, strides: [stride, _], .. } = self.layout;
        let (start, padded) =
            (rows.start * stride + columns.start, self.layout.padded(columns.len()));
        if self.is_packed || k == 0 {
            (&b[columns.start * k + rows.start * padded..], padded)
        } else if self.reads_in_place() && start + span([rows.len(), padded], stride) <= b.len() {
            // Lanes past the last column read what follows, and their results are dropped.
            (&b[start..], stride)
        } else {
            self.layout.pack(b, rows, columns, room);
            (room, padded)
        }
    }
}
