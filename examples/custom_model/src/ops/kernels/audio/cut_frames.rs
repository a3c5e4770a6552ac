//! The kernel of `audio.CutFrames`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::CutFramesArgs::kernel(run))?;
    Ok(())
}

fn run(args: ops::CutFramesArgs<'_>, _: &Cpu) -> ir::Result<()> {
    let (length, step) = (args.length as usize, args.step as usize);
    let frames = args.samples.data().windows(length).step_by(step);
    let shape = [frames.len(), length];
    args.frames.set(ir::Tensor::new(shape, frames.collect::<Vec<_>>().concat())?);
    Ok(())
}
