//! The kernel of `tf.Conv2DBackpropFilter`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::Conv2dBackpropFilterArgs::kernel(run))
}

fn run(args: ops::Conv2dBackpropFilterArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward {
        cpu,
        sliding: sliding!(args, dilations, explicit_paddings),
        grads: args.out_backprop,
    };
    backward.filter(args.input, args.output.shape()[2], args.output.tensor())
}
