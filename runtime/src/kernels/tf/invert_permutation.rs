//! The kernel of `tf.InvertPermutation`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::write_ints;
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::InvertPermutationArgs::kernel(run))
}

fn run(args: ops::InvertPermutationArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let mut inverse = vec![None; args.x.len()];
    for (at, index) in (0..).zip(args.x.to_ints()?) {
        let slot = usize::try_from(index).ok().and_then(|index| inverse.get_mut(index));
        let is_new = slot.is_some_and(|slot| slot.replace(at).is_none());
        ensure!(is_new, "`x` is no permutation: {index} is out of range or repeated");
    }
    write_ints(args.y.tensor(), inverse.into_iter().flatten())
}
