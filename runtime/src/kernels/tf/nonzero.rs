//! The kernel of `tf.Where`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{cast, plain};
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::NonzeroArgs::kernel(run).only("T", plain()))
}

fn run(args: ops::NonzeroArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (flags, shape) = (cast(cpu, args.input, ir::DType::Bool)?, args.input.shape());
    ensure!(!shape.is_empty(), "a scalar has no coordinates");
    let flags = flags.elements::<bool>()?;
    let count = flags.iter().filter(|&&flag| flag).count();
    let mut index = ir::Tensor::zeros(ir::DType::I64, &[count, shape.len()])?.typed::<i64>()?;
    let rows = index.data_mut().chunks_exact_mut(shape.len());
    for (coordinates, mut position) in rows.zip((0..flags.len()).filter(|&at| flags[at])) {
        for (coordinate, size) in coordinates.iter_mut().zip(shape).rev() {
            (*coordinate, position) = ((position % size) as i64, position / size);
        }
    }
    args.index.set(index);
    Ok(())
}
