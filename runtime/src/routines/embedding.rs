//! Sums over rows that indices pick.

use super::{Number, around, copy_rows, fold_sorted};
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
    let ([_, len, width], indices) = (around(data.shape(), 0), indices.to_ints()?);
    if let Some(index) = indices.iter().find(|index| !(0..len as i64).contains(index)) {
        bail!("index {index} is out of range for {len} rows");
    }
    let mut picked = Tensor::from_fn([&[indices.len()], &data.shape()[1..]].concat(), |_| T::ZERO)?;
    copy_rows(cpu, data.data(), width, picked.data_mut(), |row| Some(indices[row] as usize));
    fold_sorted(cpu, &picked, ids, output, T::ZERO, T::plus, finish)
}
