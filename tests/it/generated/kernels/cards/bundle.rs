//! The kernel of `cards.Bundle`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BundleArgs::kernel(run::<f32>))?;
    runtime.add(ops::BundleArgs::kernel(run::<i32>))?;
    Ok(())
}

/// The arguments already meet the definition; only their elements are left to check.
fn run<T: ir::Native>(args: ops::BundleArgs<'_, T>, _cpu: &Cpu) -> ir::Result<()> {
    let _same: Vec<&ir::Tensor<T>> = args.same;
    let _mixed: Vec<&ir::Tensor<ir::Dyn>> = args.mixed;
    let _out: Vec<ir::OpenOutput<'_, ir::Dyn>> = args.out;
    let _count: ir::OpenOutput<'_, i32> = args.count;
    Err(ir::Error::not_implemented("the kernel of cards.Bundle"))
}
