//! Cuts a reduction into passes, and feeds their kernel from memory or from a formula.
#![allow(unsafe_code)]

use super::kernels::{Kernel, Lines};
use crate::elementwise::{Code, Cursor, Entry, STRIP_ROWS, Stage};
use crate::memory::{LINE, with_scratch};
use crate::operand::{Part, address, bytes, bytes_mut};
use crate::{Cpu, Level};
use opsmith_model::Result;
use std::ops::Range;

/// The elements that a pass combines along a row, spread over the lanes of a vector.
const ROW_CHUNK: usize = 4096;

/// The elements that a pass combines down a column, one after another.
const COLUMN_CHUNK: usize = 128;

/// The columns that are combined together, so that their results stay in the L1 cache.
const STRIP: usize = 1024;

/// The most elements that a formula computes before they are combined.
const TILE: usize = ROW_CHUNK;

/// The fewest elements in a row, and in a matrix that is combined down its columns, for which a
/// formula does better to fold them itself than to fill a tile with many.
const FOLDED_ROW: usize = 64;
const FOLDED_MATRIX: usize = 1024;

/// Where the elements to combine come from.
pub enum Source {
    /// The tensor at this base.
    Stored(usize),
    /// A formula, which writes them to this base. If that is 0, they only ever fill a tile.
    Computed(Box<Stage>, usize),
    /// A formula that combines them itself, while they are in registers.
    Folded(Box<Stage>),
}

/// The passes of a reduction, over elements of one dtype.
pub struct Passes {
    pub source: Source,
    /// The base of the result.
    pub output: usize,
    /// The bytes in an element.
    pub size: usize,
    pub kernel: Kernel,
    pub passes: Vec<Pass>,
}

/// Turns shape `[outer, len, inner]` into `[outer, chunks, inner]`.
#[derive(Clone, Copy)]
pub struct Pass {
    outer: usize,
    len: usize,
    inner: usize,
    chunk: usize,
    chunks: usize,
}

impl Pass {
    fn new(outer: usize, len: usize, inner: usize) -> Self {
        let chunk = if inner == 1 { ROW_CHUNK } else { COLUMN_CHUNK };
        Self { outer, len, inner, chunk, chunks: len.div_ceil(chunk).max(1) }
    }

    /// Reduces the longest run of axes first, which leaves the least for later passes.
    pub fn all(shape: &[usize], axes: &[usize]) -> Vec<Self> {
        let mut runs: Vec<(usize, bool)> = Vec::new();
        for (dim, &len) in shape.iter().enumerate().filter(|&(_, &len)| len != 1) {
            match runs.last_mut() {
                Some((run, reduced)) if *reduced == axes.contains(&dim) => *run *= len,
                _ => runs.push((len, axes.contains(&dim))),
            }
        }
        let len_where = |reduced| runs.iter().filter(move |run| run.1 == reduced).map(|run| run.0);
        match [len_where(true).product(), len_where(false).product()] {
            [0, results] => return vec![Self::new(results, 0, 1)],
            [1, results] => return vec![Self::new(1, 1, results)],
            _ => {}
        }
        let mut passes = Vec::new();
        while let Some(at) =
            (0..runs.len()).filter(|&at| runs[at].1 && runs[at].0 > 1).max_by_key(|&at| runs[at].0)
        {
            let [outer, inner] =
                [&runs[..at], &runs[at + 1..]].map(|runs| runs.iter().map(|run| run.0).product());
            let pass = Self::new(outer, runs[at].0, inner);
            runs[at].0 = pass.chunks;
            passes.push(pass);
        }
        passes
    }

    /// Which of two operations, along rows and down columns, a formula would do the pass with; and on
    /// rows of what length.
    pub fn fold(&self, [along, down]: [Code; 2]) -> Option<(Code, usize)> {
        match self.inner {
            1 => (self.len >= FOLDED_ROW).then_some((along, self.len)),
            inner => {
                let is_large = self.len > 1 && self.len * inner >= FOLDED_MATRIX;
                (is_large && inner >= FOLDED_ROW / 2).then_some((down, inner))
            }
        }
    }

    /// For a result: the position of its first element, that element's row, and the number of rows.
    fn span(&self, result: usize) -> [usize; 3] {
        let &Self { len, inner, chunk, chunks, .. } = self;
        let (group, column) = (result / inner, result % inner);
        let row = group % chunks * chunk;
        [(group / chunks * len + row) * inner + column, row, chunk.min(len - row)]
    }

    /// The positions of a part among the results.
    fn results(&self, part: Part) -> Range<usize> {
        part.of(self.outer * self.chunks * self.inner)
    }
}

impl Passes {
    /// The work for one element, where copying it is 1.
    pub fn cost(&self) -> usize {
        match &self.source {
            Source::Stored(_) => 1,
            Source::Computed(stage, _) | Source::Folded(stage) => 1 + stage.cost(),
        }
    }

    /// Computes a part of the result. Only axes before those that are reduced can be cut into parts.
    ///
    /// # Safety
    /// As for [`Stage::run`].
    pub unsafe fn run(&self, cpu: &Cpu, bases: &[usize], part: Part) -> Result<()> {
        let (stage, stored) = match &self.source {
            Source::Stored(base) => (None, Some(bases[*base])),
            Source::Computed(stage, base) => (Some(&**stage), (*base != 0).then(|| bases[*base])),
            Source::Folded(stage) => (Some(&**stage), None),
        };
        let job = Job { reduction: self, pass: self.passes[0], bases, part, stage, stored };
        job.finish(cpu, &self.passes[1..])
    }
}

/// One pass over one part. The promise made to [`Passes::run`] holds for it.
#[derive(Clone, Copy)]
struct Job<'a> {
    reduction: &'a Passes,
    pass: Pass,
    bases: &'a [usize],
    part: Part,
    stage: Option<&'a Stage>,
    /// The base of the elements, unless they only ever fill a tile.
    stored: Option<usize>,
}

/// Computes some positions, into a tile if there is the address of one.
type Compute<'a> = dyn FnMut(Option<usize>, Range<usize>) -> Result<()> + 'a;

impl Job<'_> {
    /// Runs this pass, and then the `later` ones.
    fn finish(self, cpu: &Cpu, later: &[Pass]) -> Result<()> {
        let (results, size) = (self.pass.results(self.part), self.reduction.size);
        let Some((&pass, later)) = later.split_first() else {
            return self.write(cpu, self.bases[self.reduction.output]);
        };
        with_scratch(results.len() * size, |partial: &mut [u8]| {
            let base = partial.as_mut_ptr().expose_provenance().wrapping_sub(results.start * size);
            self.write(cpu, base)?;
            Self { pass, stage: None, stored: Some(base), ..self }.finish(cpu, later)
        })
    }

    fn write(self, cpu: &Cpu, output: usize) -> Result<()> {
        let (Pass { len, inner, chunk, .. }, all) = (self.pass, self.pass.results(self.part));
        let each = 1 + 2 * self.stage.map_or(0, Stage::cost);
        let cost = (chunk.min(len) * each).div_ceil(2) + if inner == 1 { 16 } else { 0 };
        let unit = if inner <= LINE || all.len() >= 8 * inner { inner } else { LINE };
        cpu.try_for_each_range(all.len(), unit, cost, |range| {
            let (level, range) = (cpu.level(), all.start + range.start..all.start + range.end);
            let Some(stage) = self.stage else {
                return self.combine(level, range, output, 0, &mut |_, _| Ok(()));
            };
            let room = if self.stored.is_some() { 0 } else { TILE * self.reduction.size };
            with_scratch(room, |tile: &mut [u8]| {
                stage.with_cursor_in(self.bases, &self.part, |cursor| {
                    if let Source::Folded(_) = self.reduction.source {
                        return self.fold(level, range, output, tile, cursor);
                    }
                    // SAFETY: each position is computed once, and a tile has room for those asked for.
                    let compute = &mut |tile, range| unsafe { cursor.run(level, tile, range) };
                    self.combine(
                        level,
                        range,
                        output,
                        tile.as_mut_ptr().expose_provenance(),
                        compute,
                    )
                })
            })
        })
    }

    /// Like [`Job::combine`], with a formula that folds.
    fn fold(
        self,
        level: Level,
        mut results: Range<usize>,
        output: usize,
        tile: &mut [u8],
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        let (Pass { inner, chunks, .. }, &Passes { size, kernel, .. }) =
            (self.pass, self.reduction);
        let mut fold = |totals: &mut [u8], stride: usize, first: usize, area: [usize; 2]| {
            kernel(level, Lines::Rows(0), &[], totals);
            let address = totals.as_mut_ptr().expose_provenance();
            // SAFETY: each position is computed once, and the callers cut the totals to fit the area.
            unsafe { cursor.fold(level, Entry { address, stride: stride as isize }, first, area) }
        };
        while !results.is_empty() {
            let most =
                if inner == 1 { TILE / LINE } else { STRIP.min(inner - results.start % inner) };
            let (start, count) = (results.start, results.len().min(most));
            results.start += count;
            // SAFETY: the results are ours.
            let to = unsafe { bytes_mut(output, start..start + count, size) };
            if inner > 1 {
                let [first, _, rows] = self.pass.span(start);
                let totals = &mut tile[..to.len().next_multiple_of(4 * LINE)];
                fold(totals, 0, first, [rows, count])?;
                to.copy_from_slice(&totals[..to.len()]);
                continue;
            }
            // Each row has a line of totals. Rows that are cut into chunks make no rectangle.
            let (totals, height) = (&mut tile[..count * LINE], if chunks == 1 { count } else { 1 });
            for (result, totals) in (start..).zip(totals.chunks_mut(height * LINE)) {
                let [first, _, len] = self.pass.span(result);
                fold(totals, LINE / size, first, [height, len])?;
            }
            kernel(level, Lines::Rows(LINE / size), totals, to);
        }
        Ok(())
    }

    /// Writes some `results` to the base `output`.
    fn combine(
        self,
        level: Level,
        mut results: Range<usize>,
        output: usize,
        tile: usize,
        compute: &mut Compute<'_>,
    ) -> Result<()> {
        let (Pass { len, inner, chunk, chunks, .. }, size) = (self.pass, self.reduction.size);
        let capacity = if self.stage.is_some() { TILE } else { usize::MAX };
        while !results.is_empty() {
            let [first, row, rows] = self.pass.span(results.start);
            let width = results.len().min(inner - results.start % inner).min(STRIP);

            // Whole rows are adjacent, and so are the matrices of equal height that they make.
            let alike = if chunks == 1 { usize::MAX } else { (len - row) / chunk };
            let matrices =
                match (results.len() / inner).min(alike).min(capacity / (rows * inner).max(1)) {
                    _ if width < inner => 1,
                    matrices if matrices > STRIP_ROWS && self.stage.is_some() => {
                        matrices - matrices % STRIP_ROWS
                    }
                    matrices => matrices.max(1),
                };
            // A band of stored rows would span the columns that another thread is computing.
            let is_shared = width < inner && self.stage.is_some() && self.stored.is_some();
            let band = if is_shared { 1 } else { capacity / width };
            let written = results.start..results.start + matrices * width;
            results.start = written.end;

            for top in (0..rows.max(1)).step_by(band) {
                let (height, start) = (band.min(rows - top), first + top * inner);
                let (runs, run) = match width == inner {
                    true => (1, matrices * height * width),
                    false => (height, width),
                };
                let (from, stride) = match self.stored {
                    Some(base) => (address(base, start, size), inner),
                    None => (tile, width),
                };
                for at in (0..runs).take_while(|_| self.stage.is_some() && run > 0) {
                    let (start, tile) = (start + at * inner, tile + at * run * size);
                    compute(self.stored.is_none().then_some(tile), start..start + run)?;
                }
                let lines = match inner {
                    1 => Lines::Rows(rows),
                    _ => Lines::Columns { rows: height, width, stride, continues: top > 0 },
                };
                // SAFETY: these elements are stored or were just computed, and the results are ours.
                let (from, to) = unsafe {
                    let from = bytes(from, 0..(runs - 1) * stride + run, size);
                    (from, bytes_mut(output, written.clone(), size))
                };
                (self.reduction.kernel)(level, lines, from, to);
            }
        }
        Ok(())
    }
}
