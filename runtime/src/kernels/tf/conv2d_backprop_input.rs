//! The kernel of `tf.Conv2DBackpropInput`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Backward, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::Conv2dBackpropInputArgs::kernel(run))
}

fn run(args: ops::Conv2dBackpropInputArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let backward = Backward {
        cpu,
        sliding: sliding!(args, dilations, explicit_paddings),
        grads: args.out_backprop,
    };
    backward.input(args.filter, args.output.tensor())
}
