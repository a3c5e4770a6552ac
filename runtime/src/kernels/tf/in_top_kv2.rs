//! The kernel of `tf.InTopKV2`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::ints;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::InTopKV2Args::kernel(run))
}

fn run(args: ops::InTopKV2Args<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (k, classes, targets) =
        (args.k.to_ints()?[0].max(0), args.predictions.shape()[1], ints(args.targets)?);
    cpu.for_each_chunk(args.precision.overwrite(), 1, classes, |start, hits| {
        for (at, hit) in (start..).zip(hits) {
            let row = &args.predictions.data()[at * classes..][..classes];
            *hit = row.get(targets[at] as usize).is_some_and(|&own| {
                cpu.vectorized(
                    #[inline(always)]
                    || is_in_top(row, own, k),
                )
            });
        }
    });
    Ok(())
}

#[inline(always)]
fn is_in_top(row: &[f32], own: f32, mut k: i64) -> bool {
    row.chunks(128).all(|run| {
        k -= i64::from(run.iter().map(|&other| u32::from(other > own)).sum::<u32>());
        k > 0 && run.iter().fold(true, |all, it| all & it.is_finite())
    })
}
