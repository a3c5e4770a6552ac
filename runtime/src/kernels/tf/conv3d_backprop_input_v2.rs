//! The kernel of `tf.Conv3DBackpropInputV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::Conv3dBackpropInputV2Args::kernel(run))
}

fn run(args: ops::Conv3dBackpropInputV2Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward { cpu, sliding: sliding!(args, dilations), grads: args.out_backprop };
    backward.input(args.filter, args.output.tensor())
}
