//! The kernel of `tf.Conv3D`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Product, convolve, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_product(ops::Conv3dView::DEF, Product::of_convolution);
    runtime.add(ops::Conv3dArgs::kernel(run))
}

fn run(args: ops::Conv3dArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    convolve(cpu, &sliding!(args, dilations), [args.input, args.filter], args.output.tensor())
}
