//! The kernel of `tf.GatherNd`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Slices, add_each, admit_rows, copy_rows};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::GatherNdArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::GatherNdArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let Slices { rows, width } =
        Slices::at(args.params.shape(), args.indices, args.bad_indices_policy)?;
    admit_rows(args.params.as_dyn(), width, rows.iter().flatten().copied())?;
    copy_rows(cpu, args.params.data(), width, args.output.overwrite(), |row| rows[row]);
    Ok(())
}
