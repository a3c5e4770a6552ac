//! The kernel of `tf.CheckNumerics`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Number;
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::CheckNumericsArgs::kernel(run::<ir::bf16>))?;
    runtime.add(ops::CheckNumericsArgs::kernel(run::<ir::f16>))?;
    runtime.add(ops::CheckNumericsArgs::kernel(run::<f32>))?;
    runtime.add(ops::CheckNumericsArgs::kernel(run::<f64>))
}

fn run<T: Number>(args: ops::CheckNumericsArgs<'_, T>, _: &Cpu) -> ir::Result<()> {
    let [least, greatest] = T::LIMITS;
    if let Some(found) = args.tensor.data().iter().find(|it| !(least..=greatest).contains(it)) {
        bail!("{}: the tensor holds {found:?}", args.message);
    }
    args.output.set(args.tensor.clone());
    Ok(())
}
