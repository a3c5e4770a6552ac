//! Cuts a product into blocks that fit the L2 cache, and shares them among threads.
//!
//! A thread starts on the same share of the rows in each product of a network, so it finds its
//! part of the last one's results in its own cache.

use super::pack::Layout;
use crate::Cpu;
use opsmith_model::Result;
use std::ops::Range;

/// Multiplications that take as long as copying one element.
const PRODUCTS_PER_COPY: usize = 8;

/// The like for waiting for an element of the right operand, and for one that another thread wrote.
const PRODUCTS_PER_FETCH: usize = 3;
const PRODUCTS_PER_EXCHANGE: usize = 8;

/// Blocks are not made smaller than this only to have more of them.
pub const FEW_ROWS: usize = 48;
pub const FEW_PANELS: usize = 4;

/// Some rows and columns of one matrix of results.
pub struct Block {
    pub matrix: usize,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// The work to cut up.
pub struct Grid<'a> {
    pub matrices: usize,
    /// A cut falls between bands of rows: their number, and the rows in each.
    pub bands: [usize; 2],
    pub depth: usize,
    pub layout: &'a Layout,
    /// The most bands, and the most bands times columns, that a block should have.
    pub limits: [usize; 2],
    /// Only to give each thread a block is one made shorter than this, or narrower.
    pub few_rows: usize,
    pub few_panels: usize,
}

impl Grid<'_> {
    /// Calls `visit` with each block, in parallel. Its rows count bands.
    pub fn for_each(&self, cpu: &Cpu, visit: &(dyn Fn(&Block) -> Result<()> + Sync)) -> Result<()> {
        let (&Self { matrices, bands: [bands, band], .. }, layout) = (self, self.layout);
        // With few rows, the time goes to reading the right operand; with little depth, to storing.
        let area = matrices * (bands * band).max(4) * layout.padded(layout.n);
        let work = area.saturating_mul(self.depth + 16) / PRODUCTS_PER_COPY;
        let tasks = cpu.tasks_for(work);
        let is_small = bands <= self.limits[0] && bands * layout.n <= self.limits[1];
        if tasks == 1 && matrices == 1 && is_small {
            return visit(&Block { matrix: 0, rows: 0..bands, columns: 0..layout.n });
        }

        let threads = cpu.threads().min(tasks);
        let shares_rows = matrices >= threads || self.prefers_rows(threads);
        let [down, across] = self.cuts(shares_rows, tasks, threads);
        let panels = layout.n.div_ceil(layout.width);
        let block = |index: usize| {
            let (matrix, at) = (index / (down * across), index % (down * across));
            let (i, j) =
                if shares_rows { (at / across, at % across) } else { (at % down, at / down) };
            let column = |j: usize| layout.n.min(j * panels / across * layout.width);
            let rows = i * bands / down..(i + 1) * bands / down;
            Block { matrix, rows, columns: column(j)..column(j + 1) }
        };
        let blocks = matrices * down * across;
        cpu.try_for_each_range(blocks, 1, work / blocks + 1, |mut range| {
            range.try_for_each(|index| visit(&block(index)))
        })
    }

    /// Whether threads do better to share out the rows, and each read all of the right operand, than
    /// the columns, and each read rows that another wrote. Costs are in multiplications.
    fn prefers_rows(&self, threads: usize) -> bool {
        let (&Self { bands: [bands, band], depth, .. }, Layout { n, width, .. }) =
            (self, self.layout);
        let columns = (n.div_ceil(*width).div_ceil(threads) * width).min(*n);
        let by_rows = (bands.div_ceil(threads) * band + PRODUCTS_PER_FETCH) * n * depth;
        let by_columns = (bands * band + PRODUCTS_PER_FETCH) * columns * depth;
        by_rows <= by_columns + bands * band * (depth + n) * PRODUCTS_PER_EXCHANGE / threads
    }

    /// The numbers of blocks down and across each matrix.
    fn cuts(&self, shares_rows: bool, tasks: usize, threads: usize) -> [usize; 2] {
        let (&Self { matrices, bands: [bands, band], limits, .. }, layout) = (self, self.layout);
        let panels = layout.n.div_ceil(layout.width);
        // Cuts that are wanted for balance come on top of those that the cache needs.
        let shared = |needed: usize, cheap: usize, possible: usize| {
            let wanted = needed.max(tasks.div_ceil(matrices).min(cheap / threads * threads));
            let unit = if matrices.is_multiple_of(threads) { 1 } else { threads };
            wanted.next_multiple_of(unit).min(possible)
        };
        let mut down = bands.div_ceil(limits[0]);
        if shares_rows {
            down = shared(down, bands * band / self.few_rows, bands);
        }
        let across = (bands.div_ceil(down) * layout.n).div_ceil(limits[1]).min(panels);
        let cheap = panels / self.few_panels;
        match shares_rows {
            // Where cutting columns is free, it gives a fast thread small blocks to take from a slow one.
            true if self.few_panels == 1 => {
                [down, across.max(cheap.min(tasks / (matrices * down)))]
            }
            true => [down, across],
            false => [down, shared(across, cheap, panels)],
        }
    }
}
