//! The kernel of `my_ops.RunningMax`.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::RunningMaxArgs::kernel(run::<f32>))?;
    runtime.add(ops::RunningMaxArgs::kernel(run::<f64>))
}

/// The definition has checked that `x` has an axis, and has given `y` its shape.
fn run<T>(args: ops::RunningMaxArgs<'_, T>, _: &Cpu) -> ir::Result<()>
where
    T: ir::Native + Copy + PartialOrd,
{
    let width = args.x.shape().last().copied().unwrap_or(1).max(1);
    let y = args.y.overwrite();
    y.copy_from_slice(args.x.data());
    for row in y.chunks_mut(width) {
        for at in 1..row.len() {
            if row[at - 1] > row[at] {
                row[at] = row[at - 1];
            }
        }
    }
    Ok(())
}
