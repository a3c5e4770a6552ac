//! The kernel of `tf.BroadcastArgs`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::write_ints;
use opsmith_model::bail;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BroadcastArgsArgs::kernel(run))
}

fn run(args: ops::BroadcastArgsArgs<'_, ir::Dyn>, _: &Cpu) -> ir::Result<()> {
    let [a, b] = [args.s0.to_ints()?, args.s1.to_ints()?]
        .map(|it| it.into_iter().map(Some).collect::<ir::Shape>());
    let Some(both) = a.broadcast(&b).and_then(|both| both.known()) else {
        bail!("shapes {a} and {b} do not broadcast")
    };
    write_ints(args.r0.tensor(), both)
}
