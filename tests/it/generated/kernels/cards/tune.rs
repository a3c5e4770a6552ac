//! The kernel of `cards.Tune`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::TuneArgs::kernel(run::<f32>))?;
    runtime.add(ops::TuneArgs::kernel(run::<ir::f16>))?;
    Ok(())
}

/// The arguments already meet the definition; only their elements are left to check.
fn run<T: ir::Native>(args: ops::TuneArgs<'_, T>, _cpu: &Cpu) -> ir::Result<()> {
    let _t: &ir::Tensor<T> = args.t;
    let _tiny: f32 = args.tiny;
    let _least: f32 = args.least;
    let _whole: f32 = args.whole;
    let _text: &ir::BStr = args.text;
    let _none: Vec<i64> = args.none;
    let _some: Vec<i64> = args.some;
    let _edge: ops::TuneEdge = args.edge;
    let _y: ir::Output<'_, T> = args.y;
    Err(ir::Error::not_implemented("the kernel of cards.Tune"))
}
