//! The kernel of `tf.Cumsum`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, Scan, add_each};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::CumsumArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::CumsumArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let scan = Scan { axis: args.axis, exclusive: args.exclusive, reverse: args.reverse };
    scan.run(cpu, args.x, args.out, T::ZERO, T::plus)
}
