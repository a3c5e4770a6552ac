//! The kernel of `tf.InvertPermutation`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Number;
use opsmith_model::{bail, ensure};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::InvertPermutationArgs::kernel(run::<i32>))?;
    runtime.add(ops::InvertPermutationArgs::kernel(run::<i64>))
}

fn run<T: Number + TryInto<usize>>(
    args: ops::InvertPermutationArgs<'_, T>,
    _: &Cpu,
) -> ir::Result<()> {
    let (inverse, [unset, _]) = (args.y.overwrite(), T::LIMITS);
    inverse.fill(unset);
    for (at, &index) in args.x.data().iter().enumerate() {
        let Some(slot) = index.try_into().ok().and_then(|index| inverse.get_mut(index)) else {
            bail!("`x` is no permutation: {index:?} is out of range")
        };
        *slot = T::of(at);
    }
    ensure!(!inverse.contains(&unset), "`x` is no permutation: an index is repeated");
    Ok(())
}
