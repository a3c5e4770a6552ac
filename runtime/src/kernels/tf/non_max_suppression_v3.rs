//! The kernel of `tf.NonMaxSuppressionV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::suppression;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::NonMaxSuppressionV3Args::kernel(run))
}

fn run(args: ops::NonMaxSuppressionV3Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let picked = suppression!(args).pick(cpu, 0.0)?;
    args.selected_indices.set(ir::Tensor::vector(picked.iter().map(|it| it.0).collect::<Vec<_>>()));
    Ok(())
}
