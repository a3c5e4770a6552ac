//! The kernel of `tf.AvgPool3DGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AvgPool3dGradArgs::kernel(run))
}

fn run(args: ops::AvgPool3dGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward { cpu, sliding: sliding!(args), grads: args.grad };
    backward.pool(&args.ksize, None, args.output.tensor())
}
