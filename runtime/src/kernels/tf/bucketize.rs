//! The kernel of `tf.Bucketize`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::cast;
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BucketizeArgs::kernel(run))
}

fn run(args: ops::BucketizeArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    ensure!(args.boundaries.is_sorted(), "`boundaries` must not fall");
    let dtype = if args.input.dtype() == ir::DType::F64 { ir::DType::F64 } else { ir::DType::F32 };
    // An integer is compared as an `f32`, as in TensorFlow.
    let input = cast(cpu, &cast(cpu, args.input, dtype)?, ir::DType::F64)?;
    let (input, boundaries) = (input.elements::<f64>()?, &args.boundaries);
    cpu.for_each_chunk(args.output.overwrite(), 1, 8, |start, buckets| {
        for (bucket, &x) in buckets.iter_mut().zip(&input[start..]) {
            *bucket = boundaries.partition_point(|&edge| f64::from(edge) <= x || x.is_nan()) as i32;
        }
    });
    Ok(())
}
