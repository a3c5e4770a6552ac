//! The kernel of `tf.Range`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, numbers};
use opsmith_model::{bail, ensure, with_element};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::RangeArgs::kernel(run).only("Tidx", numbers()))
}

fn run(args: ops::RangeArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let dtype = args.start.dtype();
    args.output.set(with_element!(dtype, number T => {
        range::<T>(cpu, args.start.elements()?[0], args.limit.elements()?[0], args.delta.elements()?[0])?
    }, _ => bail!("there is no range of {dtype}")));
    Ok(())
}

fn range<T: Number>(cpu: &Cpu, start: T, limit: T, delta: T) -> ir::Result<ir::Tensor> {
    let zero = T::ZERO;
    let approaches = (delta > zero && start <= limit) || (delta < zero && start >= limit);
    ensure!(approaches, "steps of {delta:?} do not lead from {start:?} to {limit:?}");
    let mut range = ir::Tensor::zeros(T::NATIVE, &[start.steps_to(limit, delta)])?;
    cpu.for_each_chunk(range.elements_mut::<T>()?, 64, 1, |first, chunk| {
        cpu.vectorized(
            #[inline(always)]
            || {
                for (at, element) in chunk.iter_mut().enumerate() {
                    *element = start.plus(delta.times(T::of(first + at)));
                }
            },
        )
    });
    Ok(range)
}
