//! How strided inputs are read.
//!
//! The output is a sequence of rows. Along a row, each input is contiguous, or is one element, or is
//! gathered into a buffer. Gathering lets a row span several short dimensions.

use super::chain::{Mode, STRIP_ROWS};
use crate::axes::{Axis, collapse};
use crate::copy::Walk;
use crate::operand::Input;

/// Dimensions are joined until a row has this many elements, unless a strip of rows is at hand.
const MIN_LONE_ROW: usize = 256;

/// The fewest elements in the rows of a strip.
const MIN_ROW: usize = 32;

/// A multiple of this many elements fills groups of four vectors at every level.
const QUAD_LEN: usize = 64;

/// Other rows shorter than this are joined too if that only repeats inputs, which are then gathered once.
pub const MAX_PERIOD: usize = 1024;

pub struct Layout {
    /// The axes that count rows.
    pub outer: Vec<Axis>,
    pub row_len: usize,
    /// The positions in one step along the outermost axis of a row; less than [`MAX_PERIOD`].
    pub period: usize,
    pub inputs: Vec<Access>,
}

pub enum Access {
    Contiguous,
    Uniform,
    Gathered(Walk),
}

impl Layout {
    pub fn new(inputs: &[Input], shape: &[usize]) -> Self {
        let strides: Vec<_> = inputs.iter().map(|input| input.view.strides()).collect();
        let mut outer = collapse(shape, &strides);
        let (mut row, mut row_len) = (Vec::new(), 1);
        while let Some(axis) = outer.pop_if(|axis| {
            // What is gathered for one row must serve the whole strip.
            let is_kept = |input| is_direct(&row, input) || axis.strides[input] == 0;
            let has_strips = axis.len >= STRIP_ROWS && (0..inputs.len()).all(is_kept);
            let is_long =
                row_len >= MIN_LONE_ROW || (has_strips && row.len() == 1 && row_len >= MIN_ROW);
            let has_no_tail = has_strips && row_len.is_multiple_of(QUAD_LEN);
            !has_no_tail && (!is_long || repeats(axis, &row, row_len))
        }) {
            row_len *= axis.len;
            row.insert(0, axis);
        }
        Self::of(inputs.len(), outer, row)
    }

    /// The layout whose rows are the last dimensions that have `row_len` positions, unless it would
    /// gather what is long enough to be read in place.
    pub fn with_rows(inputs: &[Input], shape: &[usize], row_len: usize) -> Option<Self> {
        let first =
            (0..shape.len()).find(|&it| shape[it..].iter().product::<usize>() == row_len)?;
        let [outer, row] = [0..first, first..shape.len()].map(|dims| {
            let strides = inputs.iter().map(|input| input.view.strides()[dims.clone()].to_vec());
            let strides: Vec<_> = strides.collect();
            collapse(&shape[dims], &strides)
        });
        Some(Self::of(inputs.len(), outer, row)).filter(|it| it.period < MIN_LONE_ROW)
    }

    fn of(inputs: usize, outer: Vec<Axis>, row: Vec<Axis>) -> Self {
        let [row_len, period] = [0, 1].map(|it| row.iter().skip(it).map(|axis| axis.len).product());
        let access = |input: usize| match () {
            () if is_contiguous(&row, input) => Access::Contiguous,
            () if is_direct(&row, input) => Access::Uniform,
            () => {
                Access::Gathered(Walk::new(row.iter().map(|axis| (axis.len, axis.strides[input]))))
            }
        };
        Self { inputs: (0..inputs).map(access).collect(), outer, row_len, period }
    }

    /// How far an input moves from one row to the next.
    #[inline]
    pub fn row_stride(&self, input: usize) -> isize {
        self.outer.last().map_or(0, |axis| axis.strides[input])
    }
}

fn is_contiguous(row: &[Axis], input: usize) -> bool {
    let extend = |len, axis: &Axis| (axis.strides[input] == len as isize).then(|| len * axis.len);
    row.iter().rev().try_fold(1, extend).is_some()
}

/// Whether an input is read along `row` where it lies.
fn is_direct(row: &[Axis], input: usize) -> bool {
    is_contiguous(row, input) || row.iter().all(|axis| axis.strides[input] == 0)
}

/// Whether a short `row` would gain from `axis`, along which each input goes on or starts again.
fn repeats(axis: &Axis, row: &[Axis], row_len: usize) -> bool {
    let steady = |(input, &stride): (usize, &isize)| {
        stride == 0 || (stride == row_len as isize && is_contiguous(row, input))
    };
    row_len < MAX_PERIOD && axis.len >= 16 && axis.strides.iter().enumerate().all(steady)
}

impl Access {
    pub fn mode(&self) -> Mode {
        if matches!(self, Self::Uniform) { Mode::Splat } else { Mode::Stream }
    }
}
