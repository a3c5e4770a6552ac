//! The kernel of `tf.TopKV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, write_ints};
use std::cmp::Ordering;

/// The work of sorting in one element, where copying it is 1.
const SORT_COST: usize = 32;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::TopKV2Args::kernel(run::<T>))
}

fn run<T: ir::Native + PartialOrd + Copy>(
    args: ops::TopKV2Args<'_, T, ir::Dyn, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let last = |shape: &[usize]| shape[shape.len() - 1];
    let (len, k) = (last(args.input.shape()), last(args.values.shape()));
    let (input, values) = (args.input.data(), args.values.overwrite());
    let mut chosen = vec![(T::default(), 0); values.len()];
    cpu.for_each_chunk(&mut chosen, k.max(1), SORT_COST * len / k.max(1), |start, chunk| {
        let mut row = Vec::with_capacity(len);
        for (at, chosen) in (start / k.max(1)..).zip(chunk.chunks_exact_mut(k.max(1))) {
            row.clear();
            row.extend(input[at * len..][..len].iter().copied().zip(0..));
            row.select_nth_unstable_by(k - 1, falling);
            row[..k].sort_unstable_by(falling);
            chosen.copy_from_slice(&row[..k]);
        }
    });
    values.iter_mut().zip(&chosen).for_each(|(slot, (value, _))| *slot = *value);
    write_ints(args.indices.tensor(), chosen.into_iter().map(|(_, position)| position))
}

/// The larger value first, NaN being the largest, and of equal ones the earlier.
fn falling<T: PartialOrd>(a: &(T, i64), b: &(T, i64)) -> Ordering {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    b.0.partial_cmp(&a.0).unwrap_or_else(|| is_nan(&b.0).cmp(&is_nan(&a.0))).then(a.1.cmp(&b.1))
}
