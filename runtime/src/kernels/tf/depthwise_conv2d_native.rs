//! The kernel of `tf.DepthwiseConv2dNative`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Product, convolve, in_single_channels, sliding};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_product(ops::DepthwiseConv2dNativeView::DEF, Product::of_depthwise);
    runtime.add(ops::DepthwiseConv2dNativeArgs::kernel(run))
}

fn run(args: ops::DepthwiseConv2dNativeArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let sliding = sliding!(args, dilations, explicit_paddings);
    convolve(cpu, &sliding, [args.input, &in_single_channels(args.filter)?], args.output.tensor())
}
