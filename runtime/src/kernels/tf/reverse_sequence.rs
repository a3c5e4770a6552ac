//! The kernel of `tf.ReverseSequence`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, copy_rows};
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::ReverseSequenceArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::ReverseSequenceArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (shape, lengths) = (args.input.shape(), args.seq_lengths.to_ints()?);
    let (along, batch) = (args.seq_dim as usize, args.batch_dim as usize);
    if let Some(len) = lengths.iter().find(|len| !(0..=shape[along] as i64).contains(len)) {
        bail!("length {len} is out of range for an axis of size {}", shape[along]);
    }
    let (outer, inner) = shape.split_at(along.max(batch) + 1);
    let [step, batch_step] = [along, batch].map(|axis| outer[axis + 1..].iter().product::<usize>());
    copy_rows(cpu, args.input.data(), inner.iter().product(), args.output.overwrite(), |row| {
        let (at, len) =
            (row / step % shape[along], lengths[row / batch_step % shape[batch]] as usize);
        Some(if at < len { row - at * step + (len - 1 - at) * step } else { row })
    });
    Ok(())
}
