//! The kernel of `tf.Conv2DBackpropInput`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{expect_channels_last, filter_channels, multiply, sliding, windows};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::Conv2dBackpropInputArgs::kernel(run))
}

fn run(args: ops::Conv2dBackpropInputArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (sliding, output) = (sliding!(args, dilations, explicit_paddings), args.output.tensor());
    expect_channels_last(&sliding.data_format)?;
    let windows = windows(&sliding, output.shape(), args.filter.shape())?;
    let [depth, outputs] = filter_channels(args.filter.shape());
    if depth != output.shape()[3] {
        return Err(ir::Error::not_implemented("a transposed convolution in groups"));
    }
    let weights = args.filter.clone().reshaped(&[windows.taps() * depth, outputs])?;
    let mut patches = ir::Tensor::zeros(output.dtype(), &windows.shape(weights.shape()[0]))?;
    multiply(cpu, [args.out_backprop, &weights], [false, true], &mut patches)?;
    windows.overlap(cpu, &patches, output)
}
