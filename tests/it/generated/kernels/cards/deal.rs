//! The kernel of `cards.Deal`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::DealArgs::kernel(run::<f32>))?;
    runtime.add(ops::DealArgs::kernel(run::<f64>))?;
    runtime.add(ops::DealArgs::kernel(run::<i32>))?;
    runtime.add(ops::DealArgs::kernel(run::<i64>))?;
    Ok(())
}

/// The arguments already meet the definition; only their elements are left to check.
fn run<T: ir::Native>(args: ops::DealArgs<'_, T>, _cpu: &Cpu) -> ir::Result<()> {
    let _deck: &ir::Tensor<T> = args.deck;
    let _hands: Vec<ir::OpenOutput<'_, T>> = args.hands;
    let _rest: ir::OpenOutput<'_, T> = args.rest;
    Err(ir::Error::not_implemented("the kernel of cards.Deal"))
}
