//! The kernel of `tf.Diag`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::add_each;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, [ir::f16, ir::bf16, f32, f64, i32, i64] T => ops::DiagArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::DiagArgs<'_, T>, _: &Cpu) -> ir::Result<()> {
    let diagonal = args.output.zeroed().iter_mut().step_by(args.diagonal.len() + 1);
    diagonal.zip(args.diagonal.data()).for_each(|(slot, value)| slot.clone_from(value));
    Ok(())
}
