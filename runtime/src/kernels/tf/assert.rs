//! The kernel of `tf.Assert`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::AssertArgs::kernel(run))
}

fn run(args: ops::AssertArgs<'_>, cpu: &Cpu) -> ir::Result<()> {
    if args.condition.data()[0] {
        return Ok(());
    }
    let shown = |tensor: &&ir::Tensor| {
        let len =
            usize::try_from(args.summarize).map_or(tensor.len(), |most| most.min(tensor.len()));
        let first = Window::of(tensor).map(|_| [(len, 1)]).into_tensor(cpu, &[len])?;
        Ok(format!("{first}{}", if len < tensor.len() { "…" } else { "" }))
    };
    bail!(
        "the assertion failed: {}",
        args.data.iter().map(shown).collect::<ir::Result<Vec<_>>>()?.join(" ")
    )
}
