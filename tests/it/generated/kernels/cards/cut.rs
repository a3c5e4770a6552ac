//! The kernel of `cards.Cut`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::CutArgs::kernel(run))?;
    Ok(())
}

/// The arguments already meet the definition; only their elements are left to check.
fn run(args: ops::CutArgs<'_>, _cpu: &Cpu) -> ir::Result<()> {
    let _deck: &ir::Tensor<i32> = args.deck;
    let _top: ir::OpenOutput<'_, i32> = args.top;
    Err(ir::Error::not_implemented("the kernel of cards.Cut"))
}
