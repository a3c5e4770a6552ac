//! Counting elements into bins, and finding their places in sorted rows.

use super::{Number, ints, write_ints};
use opsmith_model::{Result, Tensor, ensure};

/// Fills each row of `size` bins from its share of `numbers`. One that is too large is left out.
pub(crate) fn count_into<T: Number>(
    numbers: &Tensor,
    weights: &Tensor<T>,
    is_binary: bool,
    size: usize,
    bins: &mut [T],
) -> Result<()> {
    ensure!(
        weights.is_empty() || weights.shape() == numbers.shape(),
        "`weights` must be empty, or match the input"
    );
    let weights = weights.data();
    match numbers.elements::<i32>() {
        Ok(numbers) => count(numbers, weights, is_binary, size, bins),
        Err(_) => count(&ints(numbers)?, weights, is_binary, size, bins),
    }
}

fn count<I: Copy + Into<i64>, T: Number>(
    numbers: &[I],
    weights: &[T],
    is_binary: bool,
    size: usize,
    bins: &mut [T],
) -> Result<()> {
    let is_negative = numbers.iter().fold(false, |found, &number| found | (number.into() < 0));
    ensure!(!is_negative, "a number to count is negative");
    let Some(len) = bins.len().checked_div(size).and_then(|rows| numbers.len().checked_div(rows))
    else {
        return Ok(());
    };
    for (row, bins) in bins.chunks_exact_mut(size).enumerate() {
        for (at, &number) in (row * len..).zip(&numbers[row * len..][..len]) {
            let Some(bin) = bins.get_mut(number.into() as usize) else { continue };
            *bin = if is_binary { T::ONE } else { bin.plus(*weights.get(at).unwrap_or(&T::ONE)) };
        }
    }
    Ok(())
}

/// Writes how many elements at the start of its row of `sorted` come `before` each value.
pub(crate) fn search<T: Number>(
    [sorted, values]: [&Tensor<T>; 2],
    output: &mut Tensor,
    before: impl Fn(&T, &T) -> bool,
) -> Result<()> {
    let (len, each) = (sorted.shape()[1], values.shape()[1]);
    let place = |(at, value)| {
        sorted.data()[at / each * len..][..len].partition_point(|it| before(it, value)) as i64
    };
    write_ints(output, values.data().iter().enumerate().map(place))
}
