//! The kernel of `tf.NonMaxSuppressionV4`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::suppression;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::NonMaxSuppressionV4Args::kernel(run))
}

fn run(args: ops::NonMaxSuppressionV4Args<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (suppression, is_padded) = (suppression!(args), args.pad_to_max_output_size);
    let picked = suppression.pick(cpu, 0.0)?;
    args.selected_indices.set(suppression.listed(picked.iter().map(|it| it.0), is_padded)?);
    args.valid_outputs.overwrite()[0] = picked.len() as i32;
    Ok(())
}
