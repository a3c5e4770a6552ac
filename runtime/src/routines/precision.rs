//! Computing in a wider dtype than a result has.

use super::evaluate;
use crate::Cpu;
use opsmith_model::{DType, Result, Tensor};

/// The dtype in which sums of `dtype` are taken.
pub(crate) fn computed(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// Lets `fill` write `output` as a tensor of `dtype`.
pub(crate) fn cast_into(
    cpu: &Cpu,
    dtype: DType,
    output: &mut Tensor,
    fill: impl FnOnce(&mut Tensor) -> Result<()>,
) -> Result<()> {
    if dtype == output.dtype() {
        return fill(output);
    }
    let mut wide = Tensor::zeros(dtype, output.shape())?;
    fill(&mut wide)?;
    evaluate(cpu, &[&wide], output, |_, regs| regs[0])
}
