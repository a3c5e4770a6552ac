//! The kernel of `tf.TensorStridedSliceUpdate`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, broadcast, strided};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::TensorStridedSliceUpdateArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::TensorStridedSliceUpdateArgs<'_, T, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let slice = strided!(args, args.input.shape())?;
    // Leading axes of size 1 may be more than the slice has.
    let ones = args.value.shape().iter().take_while(|&&size| size == 1).count();
    let value = args.value.as_dyn().clone().reshaped(&args.value.shape()[ones..])?;
    let (values, output) = (broadcast(cpu, &value, &slice.shape)?, args.output.overwrite());
    output.clone_from_slice(args.input.data());
    slice.place(values.elements()?, args.input.shape(), output);
    Ok(())
}
