//! Sums over rows that indices pick.

use super::{Number, fold_sorted, ints};
use crate::Cpu;
use opsmith_ir::OpenOutput;
use opsmith_model::{Result, Tensor, bail};

/// Sums the rows at the `indices` that share an id. `finish` is given each sum and its count.
pub(crate) fn sum_picked<T: Number>(
    cpu: &Cpu,
    data: &Tensor<T>,
    [indices, ids]: [&Tensor; 2],
    output: OpenOutput<'_, T>,
    finish: impl Fn(T, usize) -> T + Sync,
) -> Result<()> {
    let (len, indices) = (data.shape()[0], ints(indices)?);
    if let Some(index) = indices.iter().find(|index| !(0..len as i64).contains(index)) {
        bail!("index {index} is out of range for {len} rows");
    }
    fold_sorted(cpu, (data, Some(&indices)), ids, output, T::ZERO, T::plus, finish)
}
