//! The kernel of `tf.MaxPoolGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::MaxPoolGradArgs::kernel(run).only("T", ir::DType::FLOAT.iter().copied()))
}

fn run(args: ops::MaxPoolGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward { cpu, sliding: sliding!(args, explicit_paddings), grads: args.grad };
    backward.pool(&args.ksize, Some(args.orig_input), args.output.tensor())
}
