//! The kernel of `tf.TensorScatterMax`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, Scatter, add_each};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::TensorScatterMaxArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::TensorScatterMaxArgs<'_, T, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let scatter = Scatter {
        tensor: Some(args.tensor),
        indices: args.indices,
        updates: args.updates,
        policy: args.bad_indices_policy,
    };
    scatter.run(args.output, |old, &update| *old = old.larger(update))
}
