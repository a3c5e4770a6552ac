//! Cuts a product into blocks that fit the L2 cache, and computes each from its panels.
#![allow(unsafe_code)]

use super::MatMul;
use super::kernel::{Multiply, Panel, TILE_ROWS};
use super::pack::Layout;
use crate::Cpu;
use crate::axes::offset;

use crate::elementwise::Stage;
use crate::memory::{Disjoint, RowsMut, span, with_scratch};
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

impl MatMul {
    /// Whether the rows of the left operand do not lie ready in memory.
    fn copies_a(&self) -> bool {
        self.transpose_a || self.windows.is_some()
    }
}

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
        for_each_block(cpu, self.plan, &self.layout, &|block| {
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
        for_each_block(cpu, self.plan, &self.layout, &|block| {
            let ([rows, columns], n) = (block.size(), self.layout.n);
            let run_len = if columns == n { rows * n } else { columns };
            with_scratch(rows * columns, |results| {
                self.compute(block, RowsMut::new(results, block.size(), columns))?;
                stage.with_cursor(bases, |cursor| {
                    for (start, run) in
                        (self.start(block)..).step_by(n).zip(results.chunks(run_len))
                    {
                        let address = run.as_ptr().expose_provenance();
                        // SAFETY: the run has these positions of the product, and no other block does.
                        unsafe { cursor.run(cpu.level(), Some(address), start..start + run_len)? };
                    }
                    Ok(())
                })
            })
        })
    }

    /// The row-major position of a block's first result.
    fn start(&self, block: &Block) -> usize {
        (block.matrix * self.plan.m + block.rows.start) * self.layout.n + block.columns.start
    }

    fn compute(&self, block: &Block, mut results: RowsMut<'_, T>) -> Result<()> {
        let (plan, Layout { level, k, n, width, .. }) = (self.plan, self.layout);
        let (m, rows) = (plan.m, block.rows.len());
        let b_len = if self.packed { self.layout.packed_len() } else { k * n };
        let a_start = offset(&plan.batch, 0, block.matrix) as usize * m * k;
        let b = &self.b[offset(&plan.batch, 1, block.matrix) as usize * b_len..];

        let pass = self.pass_depth();
        let b_room = if self.packed { 0 } else { pass * width };
        let a_room = if plan.copies_a() { pass * rows } else { 0 };
        with_scratch(b_room + a_room, |room| {
            let (b_room, a_room) = room.split_at_mut(b_room);
            let mut steps = 0..pass;
            loop {
                let (depth, last) = (steps.len(), steps.end == k);
                let (a, a_stride) = if let Some(windows) = &plan.windows {
                    let channels = [block.matrix, k / windows.taps()];
                    windows.gather(self.a, channels, [block.rows.clone(), steps.clone()], a_room);
                    (&*a_room, depth)
                } else if plan.transpose_a {
                    let copy = RowsMut::new(a_room, [rows, depth], depth);
                    T::transpose(
                        level,
                        &self.a[a_start + steps.start * m + block.rows.start..],
                        m,
                        copy,
                    );
                    (&*a_room, depth)
                } else {
                    (&self.a[a_start + block.rows.start * k + steps.start..], k)
                };
                let mut first = block.columns.start;
                while first < block.columns.end {
                    let columns = first..n.min(first + width);
                    let next = match columns.end < block.columns.end {
                        true => columns.end * k + steps.start * width,
                        false => block.columns.start * k + steps.end * width,
                    };
                    let next = b.get(next..next + depth * width).filter(|_| self.packed);
                    let (b, b_stride) = self.panel(b, steps.clone(), columns.clone(), b_room);
                    let bias = self.bias.filter(|_| last).map(|bias| &bias[columns.clone()]);
                    let (resume, relu) = (steps.start > 0, self.relu && last);
                    let panel = Panel {
                        depth,
                        a,
                        a_stride,
                        b,
                        b_stride,
                        next: next.unwrap_or_default(),
                        resume,
                        bias,
                        relu,
                    };
                    let within = first - block.columns.start..columns.end - block.columns.start;
                    T::multiply(level, &panel, results.columns(within));
                    first = columns.end;
                }
                if last {
                    return Ok(());
                }
                steps = steps.end..k.min(steps.end + pass);
            }
        })
    }

    /// Whether panels are read where they lie. Packing pays if their rows are far apart and much used.
    fn in_place(&self) -> bool {
        let Layout { n, width, transposed, .. } = self.layout;
        !self.packed && !transposed && (n <= 2 * width || self.plan.m <= 4 * TILE_ROWS)
    }

    /// The rows of the right operand that each pass over a block takes.
    fn pass_depth(&self) -> usize {
        let Layout { k, n, width, .. } = self.layout;
        let most = if self.in_place() && n > 2 * width {
            STREAMED_ROWS
        } else if self.packed && !self.plan.copies_a() && self.plan.m <= TILE_ROWS && n > 1 {
            k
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
        let (Layout { k, n, .. }, padded) = (self.layout, self.layout.padded(columns.len()));
        let start = rows.start * n + columns.start;
        if self.packed || k == 0 {
            (&b[columns.start * k + rows.start * padded..], padded)
        } else if self.in_place() && start + span([rows.len(), padded], n) <= b.len() {
            // Lanes past the last column read the next row, and their results are dropped.
            (&b[start..], n)
        } else {
            self.layout.pack(b, rows, columns, room);
            (room, padded)
        }
    }
}

/// Calls `visit` with each block of a product, in parallel.
fn for_each_block(
    cpu: &Cpu,
    plan: &MatMul,
    layout: &Layout,
    visit: &(dyn Fn(&Block) -> Result<()> + Sync),
) -> Result<()> {
    let (&MatMul { matrices, m, .. }, &Layout { k, n, width, .. }) = (plan, layout);
    if matrices * m * n == 0 {
        return Ok(());
    }
    // With few rows, the time goes to reading the right operand; with little depth, to storing.
    let work = (matrices * m.max(3) * layout.padded(n)).saturating_mul(k + 16) / PRODUCTS_PER_COPY;
    let tasks = cpu.tasks_for(work);
    if tasks == 1 && matrices == 1 && m <= BLOCK_ROWS && m * n <= BLOCK_AREA {
        return visit(&Block { matrix: 0, rows: 0..m, columns: 0..n });
    }
    let [down, across] = grid([matrices, m, n], width, tasks, cpu.threads().min(tasks));
    let part = |part: usize, parts: usize, len: usize, unit: usize| {
        let edge = |part: usize| len.min(part * len.div_ceil(unit) / parts * unit);
        edge(part)..edge(part + 1)
    };
    let block = |index: usize| {
        let (matrix, index) = (index / (down * across), index % (down * across));
        // Neighbours go to one thread, so they share the larger operand.
        let (i, j) =
            if n > m { (index % down, index / down) } else { (index / across, index % across) };
        Block { matrix, rows: part(i, down, m, TILE_ROWS), columns: part(j, across, n, width) }
    };
    let blocks = matrices * down * across;
    cpu.try_for_each_range(blocks, 1, work / blocks + 1, |mut range| {
        range.try_for_each(|index| visit(&block(index)))
    })
}

/// The numbers of blocks down and across each matrix: enough to fit the cache and to share out evenly.
fn grid([matrices, m, n]: [usize; 3], width: usize, tasks: usize, threads: usize) -> [usize; 2] {
    let (tiles, panels) = (m.div_ceil(TILE_ROWS), n.div_ceil(width));
    let mut down = m.div_ceil(BLOCK_ROWS);
    let mut across = (m.div_ceil(down) * n).div_ceil(BLOCK_AREA).min(panels);
    loop {
        let blocks = matrices * down * across;
        if blocks >= tasks && blocks.is_multiple_of(threads) || blocks >= 8 * tasks {
            return [down, across];
        }
        // Each cut makes the other operand be read again, so the longer side is cut first.
        let cuts_rows = down < tiles && (m / down >= 4 * TILE_ROWS || blocks < threads);
        match (cuts_rows, across < panels) {
            (false, false) => return [down, across],
            (true, true) if m / down > n / across => down += 1,
            (_, true) => across += 1,
            (true, false) => down += 1,
        }
    }
}
