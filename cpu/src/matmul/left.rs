//! The rows of the left operand, where they lie or copied to the cache.

use super::MatMul;
use super::adjust::{Adjustment, Operands, next};
use super::contraction::{Contraction, LEFT};
use super::kernel::Multiply;
use super::patches::Patches;
use crate::axes::offset;
use crate::memory::{RowsMut, expect};
use crate::{Level, Windows};
use bytemuck::cast_slice;
use opsmith_model::{Result, Tensor};
use std::ops::Range;

/// What the left matrices are made of.
pub enum Left {
    /// Elements at the contraction's strides.
    Strided,
    /// Pieces of these widths, side by side, and then adjusted.
    Joined(Vec<usize>, Adjustment),
    /// A row for each window over images. Without patches, the windows are copied.
    Windows(Windows, Option<Patches>),
    /// Windows in which each channel has a product of its own.
    Channels(Windows),
}

/// The tensors that the left matrices are made of.
#[derive(Clone, Copy)]
pub struct Sources<'a, T> {
    first: &'a [T],
    others: &'a [&'a Tensor],
    adjust: Operands<'a, T>,
}

impl<'a, T: Multiply> Sources<'a, T> {
    pub fn of(first: &'a [T]) -> Self {
        Self { first, others: &[], adjust: Operands::default() }
    }

    /// Takes any that follow the `first` from the front of `inputs`.
    pub fn take(plan: &MatMul, first: &'a [T], inputs: &mut &'a [&'a Tensor]) -> Result<Self> {
        let Left::Joined(widths, adjustment) = &plan.left else {
            return Ok(Self::of(first));
        };
        let (Contraction { m, k, .. }, others) = (&plan.contraction, *inputs);
        widths[1..]
            .iter()
            .try_for_each(|width| expect(next(inputs)?, plan.dtype, m.len * width))?;
        let adjust = Operands::take(*adjustment, plan.dtype, k.len, m.len * k.len, inputs)?;
        Ok(Self { first, others: &others[..widths.len() - 1], adjust })
    }

    /// The elements of a strided matrix from a row and column on.
    #[inline]
    pub fn starting_at(&self, plan: &MatMul, matrix: usize, [row, column]: [usize; 2]) -> &'a [T] {
        let Contraction { batch, m, k, .. } = &plan.contraction;
        let start = row * m.strides[LEFT] + column * k.strides[LEFT];
        self.first.get(offset(batch, LEFT, matrix) as usize + start..).unwrap_or_default()
    }

    /// The images, from a channel on.
    pub fn images(&self, channel: usize) -> &'a [T] {
        &self.first[channel..]
    }

    /// Copies some rows and columns of one matrix, whose rows do not lie ready.
    pub fn copy(
        &self,
        level: Level,
        plan: &MatMul,
        matrix: usize,
        [rows, columns]: [Range<usize>; 2],
        mut to: RowsMut<'_, T>,
    ) {
        let Contraction { m, k, .. } = &plan.contraction;
        match &plan.left {
            Left::Strided => {
                let from = self.starting_at(plan, matrix, [rows.start, columns.start]);
                T::transpose(level, from, k.strides[LEFT], to);
            }
            Left::Joined(widths, _) => {
                let share = m.len / self.adjust.scales(k.len);
                for scale in rows.start / share..rows.end.div_ceil(share) {
                    let part = overlap(&rows, scale * share..(scale + 1) * share);
                    let adjust = self.adjust.with_scale_from(scale * k.len);
                    let to = to.part(from_start(&part, &rows), 0..columns.len());
                    Self { adjust, ..*self }.join(level, widths, part.start, &columns, to);
                }
            }
            Left::Windows(windows, _) | Left::Channels(windows) => {
                let group = [matrix, k.len / windows.taps()];
                windows.gather(level, self.first, group, [rows, columns], to);
            }
        }
    }

    /// Copies some columns of the pieces, from a row on.
    fn join(
        &self,
        level: Level,
        widths: &[usize],
        row: usize,
        columns: &Range<usize>,
        mut to: RowsMut<'_, T>,
    ) {
        let others = self.others.iter().map(|piece| cast_slice(piece.bytes()));
        let mut first = 0;
        for (piece, &width) in [self.first].into_iter().chain(others).zip(widths) {
            let part = overlap(columns, first..first + width);
            if !part.is_empty() {
                let to = to.part(0..to.size()[0], from_start(&part, columns));
                let from = &piece[row * width + part.start - first..];
                T::copy(level, from, width, &self.adjust.at(part.start, 0), to);
            }
            first += width;
        }
    }
}

impl Windows {
    /// Copies part of the matrix that has a row for each window, and in it `depth` channels of each
    /// tap, from that of `group` on. Padding is zero.
    pub(crate) fn gather<T: Multiply>(
        &self,
        level: Level,
        images: &[T],
        [group, depth]: [usize; 2],
        [rows, columns]: [Range<usize>; 2],
        mut to: RowsMut<'_, T>,
    ) {
        self.for_each_run(rows, depth, |rows, run, source| {
            let part = overlap(&columns, run.clone());
            if part.is_empty() {
                return;
            }
            let mut to = to.part(rows, from_start(&part, &columns));
            let Some(source) = source else {
                return (0..to.size()[0]).for_each(|row| to.row(row).fill(T::zeroed()));
            };
            let from = &images[source + group * depth + part.start - run.start..];
            T::copy(level, from, self.step(), &Operands::default(), to);
        });
    }
}

fn overlap(one: &Range<usize>, other: Range<usize>) -> Range<usize> {
    one.start.max(other.start)..one.end.min(other.end)
}

/// A `part` of `whole`, counted from its start.
fn from_start(part: &Range<usize>, whole: &Range<usize>) -> Range<usize> {
    part.start - whole.start..part.end - whole.start
}
