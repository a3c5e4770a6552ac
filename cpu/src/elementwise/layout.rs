//! How broadcast inputs are read.
//!
//! The output is a sequence of rows. Along a row, each input is contiguous, or is one element, or is
//! gathered into a buffer. Gathering lets a row span several short dimensions.

use super::chain::Mode;
use crate::axes::{Axis, broadcast_strides, collapse};
use crate::copy::Walk;
use opsmith_model::Result;

/// Dimensions are joined until a row has this many elements.
const MIN_ROW: usize = 256;

/// Rows shorter than this are joined too if that only repeats inputs, which are then gathered once.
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
    pub fn new(inputs: &[&[usize]], shape: &[usize]) -> Result<Self> {
        let strides = inputs.iter().map(|input| broadcast_strides(input, shape));
        let mut outer = collapse(shape, &strides.collect::<Result<Vec<_>>>()?);
        let (mut row, mut row_len, mut period) = (Vec::new(), 1, 1);
        while let Some(axis) =
            outer.pop_if(|axis| row_len < MIN_ROW || repeats(axis, &row, row_len))
        {
            (period, row_len) = (row_len, row_len * axis.len);
            row.insert(0, axis);
        }
        let access = |input: usize| match row.iter().filter(|axis| axis.strides[input] != 0).count()
        {
            moving if moving == row.len() => Access::Contiguous,
            0 => Access::Uniform,
            _ => {
                Access::Gathered(Walk::new(row.iter().map(|axis| (axis.len, axis.strides[input]))))
            }
        };
        Ok(Self { inputs: (0..inputs.len()).map(access).collect(), outer, row_len, period })
    }
}

/// Whether a short `row` would gain from `axis`, along which each input goes on or starts again.
fn repeats(axis: &Axis, row: &[Axis], row_len: usize) -> bool {
    let steady =
        |input: usize| axis.strides[input] == 0 || row.iter().all(|axis| axis.strides[input] != 0);
    row_len < MAX_PERIOD && axis.len >= 16 && (0..axis.strides.len()).all(steady)
}

impl Access {
    pub fn mode(&self) -> Mode {
        if matches!(self, Self::Uniform) { Mode::Splat } else { Mode::Stream }
    }
}
