//! The kernel of `tf.MaxPool3DGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::MaxPool3dGradArgs::kernel(run))
}

fn run(args: ops::MaxPool3dGradArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward { cpu, sliding: sliding!(args), grads: args.grad };
    backward.pool(&args.ksize, Some(args.orig_input), args.output.tensor())
}
