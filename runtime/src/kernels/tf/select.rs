//! The kernel of `tf.Select`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::add_each;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::SelectArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::SelectArgs<'_, T>, cpu: &Cpu) -> ir::Result<()> {
    let (flags, sides) = (args.condition.data(), [args.e.data(), args.t.data()]);
    let width = args.t.len().checked_div(flags.len()).unwrap_or(0).max(1);
    cpu.for_each_chunk(args.output.overwrite(), width, 1, |start, rows| {
        for (row, output) in (start / width..).zip(rows.chunks_exact_mut(width)) {
            output.clone_from_slice(&sides[usize::from(flags[row])][row * width..][..width]);
        }
    });
    Ok(())
}
