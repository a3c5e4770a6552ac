//! Cuts a product into blocks that fit the L2 cache, and computes each from its panels.
#![allow(unsafe_code)]

use super::MatMul;
use super::kernel::{Multiply, Panel, TILE_ROWS};
use super::pack::Layout;
use crate::Cpu;
use crate::axes::offset;
use crate::cpu::FirstError;
use crate::elementwise::Stage;
use crate::memory::{Disjoint, RowsMut, Scratch};
use opsmith_model::Result;
use std::ops::Range;

/// The most rows in a block.
const BLOCK_ROWS: usize = 32 * TILE_ROWS;

/// The most results in a block.
const BLOCK_AREA: usize = BLOCK_ROWS * 256;

/// The most bytes of a left row that are multiplied in one pass.
const DEPTH_BYTES: usize = 2048;

/// The rows of an unpacked right operand that are streamed together.
const STREAMED_ROWS: usize = 16;

/// Multiplications that take as long as copying one element.
const PRODUCTS_PER_COPY: usize = 8;

/// One run of a [`MatMul`].
pub struct Job<'a, T> {
    pub plan: &'a MatMul,
    pub layout: Layout,
    pub a: &'a [T],
    pub b: &'a [T],
    pub packed: bool,
    pub bias: Option<&'a [T]>,
    pub relu: bool,
}

/// Some rows and columns of one matrix of results.
struct Block {
    matrix: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Block {
    fn size(&self) -> [usize; 2] {
        [self.rows.len(), self.columns.len()]
    }
}

impl<T: Multiply> Job<'_, T> {
    /// Writes the product to `output`.
    pub fn store(&self, cpu: &Cpu, output: &mut [T]) -> Result<()> {
        let output = Disjoint::new(output);
        self.for_each_block(cpu, |block| {
            // SAFETY: the blocks do not overlap, and each is visited once.
            self.compute(block, unsafe {
                output.rectangle(self.start(block), block.size(), self.layout.n)
            })
        })
    }

    /// Passes each block of the product to `stage`, as its input 0.
    ///
    /// # Safety
    /// `bases` must be the addresses of the stage's other operands, which nothing else is using.
    pub unsafe fn finish(&self, cpu: &Cpu, stage: &Stage, bases: &[usize]) -> Result<()> {
        self.for_each_block(cpu, |block| {
            let ([rows, columns], n) = (block.size(), self.layout.n);
            let mut results = Scratch::new(rows * columns * size_of::<T>())?;
            self.compute(block, RowsMut::new(results.as_mut_slice(), block.size(), columns))?;
            let mut cursor = stage.cursor(bases)?;
            let run_len = if columns == n { rows * n } else { columns };
            for (index, run) in results.as_slice::<T>().chunks(run_len).enumerate() {
                let (start, address) =
                    (self.start(block) + index * n, run.as_ptr().expose_provenance());
                // SAFETY: the run has these positions of the product, and no other block does.
                unsafe { cursor.run(cpu.level(), Some(address), start..start + run_len)? };
            }
            Ok(())
        })
    }

    /// The row-major position of a block's first result.
    fn start(&self, block: &Block) -> usize {
        (block.matrix * self.plan.m + block.rows.start) * self.layout.n + block.columns.start
    }

    fn for_each_block(&self, cpu: &Cpu, visit: impl Fn(&Block) -> Result<()> + Sync) -> Result<()> {
        let (&MatMul { matrices, m, .. }, Layout { k, n, width, .. }) = (self.plan, self.layout);
        if matrices * m * n == 0 {
            return Ok(());
        }
        // With few rows, the time goes to reading the right operand.
        let products = (matrices * m.max(4) * self.layout.padded(n)).saturating_mul(k + 16);
        let tasks = cpu.tasks_for(products / PRODUCTS_PER_COPY);
        if tasks == 1 && matrices == 1 && m <= BLOCK_ROWS && m * n <= BLOCK_AREA {
            return visit(&Block { matrix: 0, rows: 0..m, columns: 0..n });
        }

        // Each cut makes the other operand be read again, so the longer side is cut first.
        let (tiles, panels) = (m.div_ceil(TILE_ROWS), n.div_ceil(width));
        let mut down = m.div_ceil(BLOCK_ROWS);
        let mut across = (m.div_ceil(down) * n).div_ceil(BLOCK_AREA).min(panels);
        let threads = cpu.threads().min(tasks);
        let uneven = |blocks: usize| {
            blocks < tasks || (blocks < 8 * threads && !blocks.is_multiple_of(threads))
        };
        while uneven(matrices * down * across) && (down < tiles || across < panels) {
            if across < panels && (n / across >= m / down || down == tiles) {
                across += 1;
            } else if down < tiles
                && (m / down >= 4 * TILE_ROWS || matrices * down * across < threads)
            {
                down += 1;
            } else {
                break;
            }
        }

        let cut = |part: usize, parts: usize, units: usize, unit: usize, len: usize| {
            part * units / parts * unit..len.min((part + 1) * units / parts * unit)
        };
        let error = FirstError::default();
        let run = |index: usize| {
            let (matrix, index) = (index / (down * across), index % (down * across));
            // Neighbours go to one thread, so they share the larger operand.
            let (i, j) =
                if n > m { (index % down, index / down) } else { (index / across, index % across) };
            let (rows, columns) =
                (cut(i, down, tiles, TILE_ROWS, m), cut(j, across, panels, width, n));
            error.note(visit(&Block { matrix, rows, columns }));
        };
        let blocks = matrices * down * across;
        let step = if tasks == 1 { blocks } else { blocks.div_ceil(32 * tasks) };
        cpu.for_each(blocks.div_ceil(step), |task| {
            (task * step..blocks.min((task + 1) * step)).for_each(run)
        });
        error.into_result()
    }

    fn compute(&self, block: &Block, mut results: RowsMut<'_, T>) -> Result<()> {
        let (plan, layout, rows) = (self.plan, &self.layout, block.rows.len());
        let (m, Layout { level, k, n, width, .. }) = (plan.m, *layout);
        let a = &self.a[offset(&plan.batch, 0, block.matrix) as usize * m * k..];
        let b_len = if self.packed { layout.packed_len() } else { k * n };
        let b = &self.b[offset(&plan.batch, 1, block.matrix) as usize * b_len..];

        // Packing pays only if the panel is used many times, or its rows are far apart.
        let compact = n <= 2 * width;
        let in_place = !self.packed && !layout.transposed && (compact || m <= 2 * TILE_ROWS);
        let most_depth = match () {
            _ if in_place && !compact => STREAMED_ROWS,
            _ if self.packed && m <= TILE_ROWS && n > 1 => usize::MAX,
            _ => DEPTH_BYTES / size_of::<T>(),
        };
        let pass = if k <= most_depth { k } else { k.div_ceil(k.div_ceil(most_depth)) };
        let packs = !self.packed && (!in_place || layout.padded(n) != n);
        let mut b_copy = Scratch::new(usize::from(packs) * pass * width * size_of::<T>())?;
        let mut a_copy =
            Scratch::new(usize::from(plan.transpose_a) * pass * rows * size_of::<T>())?;

        let mut start = 0;
        loop {
            let depth = pass.min(k - start);
            let (a, a_stride) = if plan.transpose_a && depth > 0 {
                let copy = RowsMut::new(a_copy.as_mut_slice(), [rows, depth], depth);
                T::transpose(level, &a[start * m + block.rows.start..], m, copy);
                (a_copy.as_slice(), depth)
            } else {
                (&a[block.rows.start * k + start..], k)
            };
            let last = start + depth == k;
            for first in block.columns.clone().step_by(width) {
                let columns = first..n.min(first + width);
                let padded = layout.padded(columns.len());
                let (b, b_stride) = if self.packed || depth == 0 {
                    (&b[first * k + start * padded..], padded)
                } else if in_place && padded == columns.len() {
                    (&b[start * n + first..], n)
                } else {
                    layout.pack(b, start..start + depth, columns.clone(), b_copy.as_mut_slice());
                    (b_copy.as_slice(), padded)
                };
                let bias = self.bias.filter(|_| last).map(|bias| &bias[columns.clone()]);
                let (resume, relu) = (start > 0, self.relu && last);
                let panel = Panel { depth, a, a_stride, b, b_stride, resume, bias, relu };
                let within = first - block.columns.start..columns.end - block.columns.start;
                T::multiply(level, &panel, results.columns(within));
            }
            if last {
                return Ok(());
            }
            start += depth;
        }
    }
}
