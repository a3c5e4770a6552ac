//! The kernel of `tf.Conv3DBackpropFilterV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::Conv3dBackpropFilterV2Args::kernel(run))
}

fn run(args: ops::Conv3dBackpropFilterV2Args<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward { cpu, sliding: sliding!(args, dilations), grads: args.out_backprop };
    backward.filter(args.input, args.output.shape()[3], args.output.tensor())
}
