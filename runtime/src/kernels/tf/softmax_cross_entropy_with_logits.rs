//! The kernel of `tf.SoftmaxCrossEntropyWithLogits`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::cross_entropy;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::SoftmaxCrossEntropyWithLogitsArgs::kernel(run))
}

fn run(args: ops::SoftmaxCrossEntropyWithLogitsArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    cross_entropy(cpu, [args.features, args.labels], [args.loss.tensor(), args.backprop.tensor()])
}
