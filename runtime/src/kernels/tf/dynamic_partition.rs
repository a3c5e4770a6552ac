//! The kernel of `tf.DynamicPartition`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, copy_rows, slice_shape};
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::DynamicPartitionArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::DynamicPartitionArgs<'_, T>, cpu: &Cpu) -> ir::Result<()> {
    let slice = slice_shape(args.data, args.partitions)?;
    let (width, count): (usize, _) = (slice.iter().product(), args.outputs.len());
    let (data, ids, mut rows) = (args.data.data(), args.partitions.data(), vec![0; count]);
    for &id in ids {
        let Some(rows) = rows.get_mut(id as usize) else {
            bail!("id {id} is out of range for {count} partitions");
        };
        *rows += 1;
    }
    let starts = rows.iter().scan(0, |start, rows| Some(std::mem::replace(start, *start + rows)));
    let (mut next, mut order) = (Vec::from_iter(starts), vec![0; ids.len()]);
    for (row, &id) in ids.iter().enumerate() {
        order[next[id as usize]] = row;
        next[id as usize] += 1;
    }
    // One block is likelier than several to find memory that the process has touched.
    let mut sorted = ir::Tensor::zeros(args.data.dtype(), args.data.shape())?.typed::<T>()?;
    copy_rows(cpu, data, width, sorted.data_mut(), |row| Some(order[row]));
    for ((output, rows), end) in args.outputs.into_iter().zip(rows).zip(next) {
        output.set(sorted.part((end - rows) * width, &[&[rows], slice].concat())?);
    }
    Ok(())
}
