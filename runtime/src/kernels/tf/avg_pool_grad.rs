//! The kernel of `tf.AvgPoolGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AvgPoolGradArgs::kernel(run))
}

fn run(args: ops::AvgPoolGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward { cpu, sliding: sliding!(args), grads: args.grad };
    backward.pool(&args.ksize, None, args.output.tensor())
}
