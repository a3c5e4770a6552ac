//! The kernel of `tf.SparseSegmentSqrtN`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, sum_picked};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, [ir::f16, ir::bf16, f32, f64] T => ops::SparseSegmentSqrtNArgs::kernel(run::<T>))
}

fn run<T: Number>(
    args: ops::SparseSegmentSqrtNArgs<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let finish = |sum: T, count| sum.times(T::near((count as f64).sqrt().recip()));
    sum_picked(cpu, args.data, [args.indices, args.segment_ids], args.output, finish)
}
