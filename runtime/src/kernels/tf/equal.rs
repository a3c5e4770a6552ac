//! The kernel of `tf.Equal`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{beyond_the_body, compare};
use opsmith_model::body::Binary;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    beyond_the_body(|| ops::EqualArgs::kernel(run)).into_iter().try_for_each(|it| runtime.add(it))
}

fn run(args: ops::EqualArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    compare(cpu, Binary::Eq, [args.x, args.y], args.z)
}
