//! Bands of diagonals, packed as the rows of a matrix.

use super::around;
use opsmith_model::{BString, Tensor};

/// The position of each element of a band in `matrices`, and in the packed form of length `len`.
pub(crate) fn band(
    matrices: &[usize],
    len: usize,
    k: &Tensor<i32>,
    align: BString,
) -> impl Iterator<Item = [usize; 2]> + use<> {
    let [batch, rows, columns] = around(matrices, matrices.len() - 2);
    let (low, high) = (i64::from(k.data()[0]), i64::from(k.data()[k.len() - 1]));
    let count = if len == 0 { 0 } else { (high - low + 1) as usize };
    let (above_left, below_left) = (align.starts_with(b"LEFT"), align.ends_with(b"LEFT"));
    (0..batch * count).flat_map(move |packed| {
        let diagonal = high - (packed % count) as i64;
        let (top, left) = ((-diagonal).max(0) as usize, diagonal.max(0) as usize);
        let own = (rows - top).min(columns - left);
        let is_left = diagonal >= 0 && above_left || diagonal <= 0 && below_left;
        let start = packed * len + if is_left { 0 } else { len - own };
        let first = (packed / count * rows + top) * columns + left;
        (0..own).map(move |at| [first + at * (columns + 1), start + at])
    })
}
