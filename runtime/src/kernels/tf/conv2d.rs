//! The kernel of `tf.Conv2D`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Product, convolve, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_product(ops::Conv2dView::DEF, Product::of_convolution);
    runtime.add(ops::Conv2dArgs::kernel(run))
}

fn run(args: ops::Conv2dArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    convolve(
        cpu,
        &sliding!(args, dilations, explicit_paddings),
        [args.input, args.filter],
        args.output.tensor(),
    )
}
