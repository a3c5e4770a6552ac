//! The kernel of `tf.SpaceToDepth`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{expect_channels_last, rearrange, spelling};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    // The shape rule leaves the result open for `NCHW_VECT_C`.
    runtime.add(ops::SpaceToDepthArgs::kernel(run).only("data_format", ["NHWC", "NCHW"]))
}

fn run(args: ops::SpaceToDepthArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    expect_channels_last(&spelling(args.data_format))?;
    let (small, block) = (args.output.shape(), args.block_size as usize);
    let (rows, channels) = (small[0] * small[1], args.input.shape()[3]);
    let shape = [rows, block, small[2], block, channels];
    rearrange(cpu, args.input, &shape, &[0, 2, 1, 3, 4], args.output.tensor())
}
