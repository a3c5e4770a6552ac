//! The cross-entropy of a softmax.

use super::{broadcast, cast, cast_into, computed, evaluate, reduce_around};
use crate::Cpu;
use opsmith_cpu::{Reduction, Softmax};
use opsmith_model::body::{Binary, Term, Unary};
use opsmith_model::{Result, Tensor};

/// The logarithm of the softmax of `features`, broadcast to `shape`, in the dtype computed with.
pub(crate) fn log_softmax(cpu: &Cpu, features: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let mut features = cast(cpu, features, computed(features.dtype()))?;
    if features.shape() != shape {
        features = broadcast(cpu, &features, shape)?;
    }
    let mut logs = Tensor::zeros(features.dtype(), shape)?;
    if !logs.is_empty() {
        Softmax::log(features.dtype(), shape)?.run(cpu, &features, &mut logs)?;
    }
    Ok(logs)
}

/// Writes each row's loss and its gradient, for labels that are probabilities.
pub(crate) fn cross_entropy(
    cpu: &Cpu,
    [features, labels]: [&Tensor; 2],
    [loss, backprop]: [&mut Tensor; 2],
) -> Result<()> {
    let logs = log_softmax(cpu, features, backprop.shape())?;
    let (dtype, mut terms) = (logs.dtype(), Tensor::zeros(logs.dtype(), logs.shape())?);
    let inputs = [&logs, &cast(cpu, labels, dtype)?];
    evaluate(cpu, &inputs, &mut terms, |formula, regs| {
        let surprise = formula.push(dtype, Term::Unary(Unary::Neg, regs[0]));
        formula.push(dtype, Term::Binary(Binary::Mul, surprise, regs[1]))
    })?;
    cast_into(cpu, dtype, loss, |loss| {
        reduce_around(cpu, Reduction::Sum, &terms, Some(0)).map(|sums| *loss = sums)
    })?;
    evaluate(cpu, &inputs, backprop, |formula, regs| {
        let softmax = formula.push(dtype, Term::Unary(Unary::Exp, regs[0]));
        formula.push(dtype, Term::Binary(Binary::Sub, softmax, regs[1]))
    })
}
