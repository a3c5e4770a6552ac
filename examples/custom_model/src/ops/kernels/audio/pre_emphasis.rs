//! The kernel of `audio.PreEmphasis`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};
use std::ops::{Mul, Sub};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::PreEmphasisArgs::kernel(run::<f32>))?;
    runtime.add(ops::PreEmphasisArgs::kernel(run::<f64>))?;
    Ok(())
}

fn run<T>(args: ops::PreEmphasisArgs<'_, T>, _: &Cpu) -> ir::Result<()>
where
    T: ir::Native + Copy + From<f32> + Mul<Output = T> + Sub<Output = T>,
{
    let (samples, factor) = (args.samples.data(), T::from(args.factor));
    let width = args.samples.shape().last().copied().unwrap_or(1);
    for (at, emphasized) in args.emphasized.overwrite().iter_mut().enumerate() {
        let is_first = at % width == 0;
        *emphasized = if is_first { samples[at] } else { samples[at] - factor * samples[at - 1] };
    }
    Ok(())
}
