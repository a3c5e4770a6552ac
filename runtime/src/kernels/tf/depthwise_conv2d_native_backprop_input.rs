//! The kernel of `tf.DepthwiseConv2dNativeBackpropInput`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, in_single_channels, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::DepthwiseConv2dNativeBackpropInputArgs::kernel(run))
}

fn run(
    args: ops::DepthwiseConv2dNativeBackpropInputArgs<'_, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let backward = Backward {
        cpu,
        sliding: sliding!(args, dilations, explicit_paddings),
        grads: args.out_backprop,
    };
    backward.input(&in_single_channels(args.filter)?, args.output.tensor())
}
