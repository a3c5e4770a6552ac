//! The kernel of `tf.DepthwiseConv2dNativeBackpropFilter`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::DepthwiseConv2dNativeBackpropFilterArgs::kernel(run))
}

fn run(
    args: ops::DepthwiseConv2dNativeBackpropFilterArgs<'_, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let backward = Backward {
        cpu,
        sliding: sliding!(args, dilations, explicit_paddings),
        grads: args.out_backprop,
    };
    backward.filter(args.input, 1, args.output.tensor())
}
