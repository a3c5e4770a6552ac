//! The kernel of `tf.NonMaxSuppressionV5`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{cast, suppression};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::NonMaxSuppressionV5Args::kernel(run))
}

fn run(args: ops::NonMaxSuppressionV5Args<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (suppression, is_padded) = (suppression!(args), args.pad_to_max_output_size);
    let sigma = cast(cpu, args.soft_nms_sigma, ir::DType::F32)?.elements()?[0];
    let picked = suppression.pick(cpu, sigma)?;
    let scores = suppression.listed(picked.iter().map(|it| it.1), is_padded)?;
    args.selected_indices.set(suppression.listed(picked.iter().map(|it| it.0), is_padded)?);
    args.selected_scores.set(cast(cpu, scores.as_dyn(), args.scores.dtype())?);
    args.valid_outputs.overwrite()[0] = picked.len() as i32;
    Ok(())
}
