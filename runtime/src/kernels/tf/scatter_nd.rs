//! The kernel of `tf.ScatterNd`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, Scatter, add_each};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime
        .add(ops::ScatterNdArgs::kernel(|args, _| run(args, |old: &mut bool, new| *old |= new)))?;
    runtime.add(ops::ScatterNdArgs::kernel(|args, _| {
        run(args, |old: &mut ir::BString, new| old.extend_from_slice(new))
    }))?;
    add_each!(runtime, number T => ops::ScatterNdArgs::kernel(sum::<T>))
}

fn sum<T: Number>(args: ops::ScatterNdArgs<'_, ir::Dyn, T>, _: &Cpu) -> ir::Result<()> {
    run(args, |old, &new| *old = old.plus(new))
}

fn run<T: ir::Native>(
    args: ops::ScatterNdArgs<'_, ir::Dyn, T>,
    add: impl Fn(&mut T, &T),
) -> ir::Result<()> {
    let (indices, updates, policy) = (args.indices, args.updates, args.bad_indices_policy);
    Scatter { tensor: None, indices, updates, policy }.run(args.output, add)
}
