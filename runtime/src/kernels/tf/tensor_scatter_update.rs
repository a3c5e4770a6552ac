//! The kernel of `tf.TensorScatterUpdate`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Scatter, add_each};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::TensorScatterUpdateArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::TensorScatterUpdateArgs<'_, T, ir::Dyn>,
    _: &Cpu,
) -> ir::Result<()> {
    let scatter = Scatter {
        tensor: Some(args.tensor),
        indices: args.indices,
        updates: args.updates,
        policy: args.bad_indices_policy,
    };
    scatter.run(args.output, T::clone_from)
}
