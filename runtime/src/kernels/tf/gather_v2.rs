//! The kernel of `tf.GatherV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around};
use ir::shapes::GatherAxes;
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::GatherV2Args::kernel(run::<T>))
}

fn run<T: ir::Native>(
    args: ops::GatherV2Args<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let (shape, indices) = (args.params.shape(), args.indices.to_ints()?);
    let GatherAxes { axis, batch } = GatherAxes::new(
        args.axis.to_ints()?[0],
        args.batch_dims,
        shape.len(),
        args.indices.shape().len(),
    )?;
    let [_, len, width] = around(shape, axis);
    let (params, output) = (args.params.data(), args.output.overwrite());
    if output.is_empty() {
        return Ok(());
    }
    if let Some(index) = indices.iter().find(|&index| !(0..len as i64).contains(index)) {
        bail!("index {index} is out of range for an axis of size {len}");
    }
    // Each batch has its own indices, which apply to each of its blocks of `len` rows.
    let chosen: usize = args.indices.shape()[batch..].iter().product();
    let blocks_in_batch: usize = shape[batch..axis].iter().product();
    cpu.for_each_chunk(output, width, 1, |start, chunk| {
        for (row, output) in (start / width..).zip(chunk.chunks_exact_mut(width)) {
            let block = row / chosen;
            let index = indices[block / blocks_in_batch * chosen + row % chosen] as usize;
            output.clone_from_slice(&params[(block * len + index) * width..][..width]);
        }
    });
    Ok(())
}
