//! The kernel of `lab.fold`.
//!
//! This file is yours: opsmith wrote it once, and never changes it.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::FoldArgs::kernel(run))?;
    Ok(())
}

/// The arguments already meet the definition; only their elements are left to check.
fn run(_args: ops::FoldArgs, _cpu: &Cpu) -> ir::Result<()> {
    Err(ir::Error::not_implemented("the kernel of lab.fold"))
}
