//! The kernel of `tf.DenseBincount`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, count_into};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, [f32, f64, i32, i64] T => ops::DenseBincountArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::DenseBincountArgs<'_, ir::Dyn, T>, _: &Cpu) -> ir::Result<()> {
    let size = args.size.to_ints()?[0] as usize;
    count_into(args.input, args.weights, args.binary_output, size, args.output.zeroed())
}
