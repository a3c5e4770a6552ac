//! The kernel of `tf.SparseToDense`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Slices, add_each};
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::SparseToDenseArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::SparseToDenseArgs<'_, ir::Dyn, T>, cpu: &Cpu) -> ir::Result<()> {
    let (shape, given) = (args.dense.shape(), args.sparse_indices.shape());
    let [count, depth] = [0, 1].map(|axis| given.get(axis).copied().unwrap_or(1));
    ensure!(depth == shape.len(), "an index needs a coordinate for each of {} axes", shape.len());
    let (values, is_scalar) = (args.sparse_values.data(), args.sparse_values.shape().is_empty());
    ensure!(
        is_scalar || values.len() == count,
        "there must be a value for each index, or a scalar"
    );
    let indices = args.sparse_indices.clone().reshaped(&[count, depth])?;
    let places = Slices::at(shape, &indices, "".into())?.rows;
    ensure!(!args.validate_indices || places.is_sorted_by(|a, b| a < b), "the indices must rise");
    let dense = args.dense.overwrite();
    cpu.for_each_chunk(dense, 16, 1, |_, part| part.fill(args.default_value.data()[0].clone()));
    for (index, at) in places.into_iter().flatten().enumerate() {
        dense[at].clone_from(&values[if is_scalar { 0 } else { index }]);
    }
    Ok(())
}
