//! The kernel of `tf.TensorStridedSliceUpdate`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, strided};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::TensorStridedSliceUpdateArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::TensorStridedSliceUpdateArgs<'_, T, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let (slice, output) = (strided!(args, args.input.shape())?, args.output.tensor());
    output.elements_mut::<T>()?.clone_from_slice(args.input.data());
    slice.assign::<T>(cpu, args.value.as_dyn(), output)
}
