//! The kernel of `tf.Range`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, numbers};
use opsmith_model::{bail, ensure, with_element};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::RangeArgs::kernel(run).only("Tidx", numbers()))
}

fn run(args: ops::RangeArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let dtype = args.start.dtype();
    args.output.set(with_element!(dtype, number T => {
        range::<T>(args.start.elements()?[0], args.limit.elements()?[0], args.delta.elements()?[0])?
    }, _ => bail!("there is no range of {dtype}")));
    Ok(())
}

fn range<T: Number>(start: T, limit: T, delta: T) -> ir::Result<ir::Tensor> {
    let zero = T::ZERO;
    let approaches = (delta > zero && start <= limit) || (delta < zero && start >= limit);
    ensure!(approaches, "steps of {delta:?} do not lead from {start:?} to {limit:?}");
    let elements = |at| start.plus(delta.times(T::of(at)));
    ir::Tensor::from_fn([start.steps_to(limit, delta)], elements).map(ir::Tensor::into_dyn)
}
