//! The kernel of `tf.InTopKV2`.

use super::{Cpu, Runtime, ir, ops};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::InTopKV2Args::kernel(run))
}

fn run(args: ops::InTopKV2Args<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let (k, classes) = (args.k.to_ints()?[0], args.predictions.shape()[1]);
    for (at, (hit, target)) in
        args.precision.overwrite().iter_mut().zip(args.targets.to_ints()?).enumerate()
    {
        let row = &args.predictions.data()[at * classes..][..classes];
        let is_in_top = |own: &f32| (row.iter().filter(|&other| other > own).count() as i64) < k;
        let is_finite = || row.iter().fold(true, |all, it| all & it.is_finite());
        *hit = row.get(target as usize).is_some_and(is_in_top) && is_finite();
    }
    Ok(())
}
