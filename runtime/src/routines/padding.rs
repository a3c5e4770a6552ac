//! Putting a border around a tensor.

use crate::{Cpu, Sizes};
use opsmith_model::{Native, Result, Tensor, ensure};

/// What a border holds.
pub(crate) enum Border<T> {
    Constant(T),
    /// The mirror image, which leaves out this many elements at the edge.
    Mirror(usize),
}

/// Fills `output`, which has the padded shape. `paddings` has a row for each of the leading axes.
pub(crate) fn pad<T: Native>(
    cpu: &Cpu,
    input: &Tensor<T>,
    paddings: &[i64],
    border: Border<T>,
    output: &mut [T],
) -> Result<()> {
    let pairs =
        paddings.as_chunks().0.iter().map(|&[before, after]| [before as usize, after as usize]);
    let mut axes: Vec<_> = input.shape().iter().copied().zip(pairs).collect();
    if let Border::Mirror(skipped) = border {
        let fits = axes.iter().all(|&(size, [before, after])| before.max(after) + skipped <= size);
        ensure!(fits, "a mirrored border cannot be wider than what it mirrors");
    }
    while axes.pop_if(|axis| axis.1 == [0, 0]).is_some() {}
    let width: usize = input.shape()[axes.len()..].iter().product();
    let Some((size, [before, after])) = axes.pop().filter(|_| !output.is_empty()) else {
        output.clone_from_slice(&input.data()[..output.len()]);
        return Ok(());
    };

    // The position in the input of one in the output, unless that holds the constant.
    let source = |at: usize, size: usize, before: usize| match border {
        _ if (before..before + size).contains(&at) => Some(at - before),
        Border::Constant(_) => None,
        Border::Mirror(skipped) => Some(mirrored(at, size, before, skipped)),
    };
    let source_row = |mut row: usize| {
        let mut coordinates = Sizes::new();
        for &(size, [before, after]) in axes.iter().rev() {
            coordinates.push(source(row % (before + size + after), size, before)?);
            row /= before + size + after;
        }
        Some(axes.iter().zip(coordinates.iter().rev()).fold(0, |row, (axis, at)| row * axis.0 + at))
    };
    let fill = |to: &mut [T], from: Option<&[T]>| match (from, &border) {
        (None, Border::Constant(value)) => to.fill(value.clone()),
        (from, _) => to.clone_from_slice(&from.unwrap_or_default()[..to.len()]),
    };
    let (input, row_len) = (input.data(), (before + size + after) * width);
    cpu.for_each_chunk(output, row_len, 1, |start, rows| {
        for (row, to) in (start / row_len..).zip(rows.chunks_exact_mut(row_len)) {
            let Some(from) = source_row(row).map(|row| &input[row * size * width..]) else {
                fill(to, None);
                continue;
            };
            fill(&mut to[before * width..][..size * width], Some(from));
            for at in (0..before).chain(before + size..before + size + after) {
                let from = source(at, size, before).map(|at| &from[at * width..]);
                fill(&mut to[at * width..][..width], from);
            }
        }
    });
    Ok(())
}

/// The position in the input of one in the output, whose border is a [`Border::Mirror`].
pub(crate) fn mirrored(at: usize, size: usize, before: usize, skipped: usize) -> usize {
    match at.checked_sub(before) {
        None => before - 1 - at + skipped,
        Some(at) if at < size => at,
        Some(at) => 2 * size - 1 - at - skipped,
    }
}
