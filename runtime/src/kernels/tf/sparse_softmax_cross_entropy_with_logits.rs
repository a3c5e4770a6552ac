//! The kernel of `tf.SparseSoftmaxCrossEntropyWithLogits`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, cast_into, evaluate, log_softmax};
use opsmith_model::bail;
use opsmith_model::body::{Term, Unary};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::SparseSoftmaxCrossEntropyWithLogitsArgs::kernel(run))
}

fn run(
    args: ops::SparseSoftmaxCrossEntropyWithLogitsArgs<'_, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let (labels, classes) = (args.labels.to_ints()?, args.features.shape()[1]);
    if let Some(label) = labels.iter().find(|label| !(0..classes as i64).contains(label)) {
        bail!("label {label} is out of range for {classes} classes");
    }
    let logs = log_softmax(cpu, args.features, args.features.shape())?;
    let dtype = logs.dtype();
    cast_into(cpu, dtype, args.backprop.tensor(), |backprop| {
        evaluate(cpu, &[&logs], backprop, |formula, regs| {
            formula.push(dtype, Term::Unary(Unary::Exp, regs[0]))
        })?;
        let apply = if dtype == ir::DType::F32 { apply_labels::<f32> } else { apply_labels::<f64> };
        cast_into(cpu, dtype, args.loss.tensor(), |loss| apply(&labels, &logs, [loss, backprop]))
    })
}

/// Writes each loss, and turns the softmax into its gradient.
fn apply_labels<T: Number>(
    labels: &[i64],
    logs: &ir::Tensor,
    [loss, softmax]: [&mut ir::Tensor; 2],
) -> ir::Result<()> {
    let (classes, logs, softmax) =
        (logs.shape()[1], logs.elements::<T>()?, softmax.elements_mut::<T>()?);
    for (row, (loss, &label)) in loss.elements_mut::<T>()?.iter_mut().zip(labels).enumerate() {
        let at = row * classes + label as usize;
        (*loss, softmax[at]) = (T::ZERO.minus(logs[at]), softmax[at].minus(T::ONE));
    }
    Ok(())
}
