//! The kernel of `tf.StridedSliceGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, strided};
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::StridedSliceGradArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::StridedSliceGradArgs<'_, ir::Dyn, T>, _: &Cpu) -> ir::Result<()> {
    let shape = args.output.shape().to_vec();
    let slice = strided!(args, &shape)?;
    ensure!(args.dy.shape() == &slice.shape[..], "`dy` must have shape {:?}", slice.shape);
    slice.place(args.dy.data(), &shape, args.output.zeroed());
    Ok(())
}
