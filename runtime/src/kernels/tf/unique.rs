//! The kernel of `tf.Unique`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, distinct, write_ints};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::UniqueArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::UniqueArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (y, positions) = distinct(cpu, args.x)?;
    args.y.set(y);
    write_ints(args.idx.tensor(), positions)
}
