//! The kernel of `my_ops.Steps`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StepsArgs::kernel(run::<f32>))?;
    runtime.add(ops::StepsArgs::kernel(run::<f64>))?;
    Ok(())
}

/// The arguments already meet the definition; only their elements are left to check.
fn run<T>(args: ops::StepsArgs<'_, T>, _: &Cpu) -> ir::Result<()>
where
    T: ir::Native + Copy + std::ops::Sub<Output = T>,
{
    let rows = args.x.data().chunks(args.x.shape()[1]);
    let pairs = rows.flat_map(|row| row.windows(2));
    for (y, pair) in args.y.overwrite().iter_mut().zip(pairs) {
        *y = pair[1] - pair[0];
    }
    Ok(())
}
