//! The kernel of `tf.DynamicPartition`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, slice_shape};
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::DynamicPartitionArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::DynamicPartitionArgs<'_, T>, _: &Cpu) -> ir::Result<()> {
    let slice = slice_shape(args.data, args.partitions)?;
    let (width, count): (usize, _) = (slice.iter().product(), args.outputs.len());
    let (data, ids, mut rows) = (args.data.data(), args.partitions.data(), vec![0; count]);
    for &id in ids {
        let Some(rows) = rows.get_mut(id as usize) else {
            bail!("id {id} is out of range for {count} partitions");
        };
        *rows += 1;
    }
    let mut parts: Vec<_> = rows.iter().map(|rows| Vec::with_capacity(rows * width)).collect();
    for (row, &id) in ids.iter().enumerate() {
        parts[id as usize].extend_from_slice(&data[row * width..][..width]);
    }
    for ((output, rows), elements) in args.outputs.into_iter().zip(rows).zip(parts) {
        output.set(ir::Tensor::new([&[rows], slice].concat(), elements)?);
    }
    Ok(())
}
