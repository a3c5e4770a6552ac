//! The kernel of `tf.BiasAddGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{numbers, reduce_around};
use opsmith_cpu::Reduction;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BiasAddGradArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::BiasAddGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let channels = if args.data_format == ops::BiasAddGradDataFormat::Nchw {
        1
    } else {
        args.out_backprop.shape().len() - 1
    };
    args.output.set(reduce_around(cpu, Reduction::Sum, args.out_backprop, Some(channels))?);
    Ok(())
}
