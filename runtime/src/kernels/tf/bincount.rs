//! The kernel of `tf.Bincount`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, count_into};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, [f32, f64, i32, i64] T => ops::BincountArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::BincountArgs<'_, T>, _: &Cpu) -> ir::Result<()> {
    count_into(args.arr.as_dyn(), args.weights, false, args.bins.shape()[0], args.bins.zeroed())
}
