//! The kernel of `tf.Unpack`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Window, parts};
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::UnpackView::DEF, |op| {
        let axis = position(op.cx.attr("axis").ok()?, op.shape(0)?.len()).ok()?;
        let lens = vec![1; op.results.len()];
        Some(Role::Views(0, Box::new(move |value| parts(&value, axis, &lens))))
    });
    runtime.add(ops::UnpackArgs::kernel(run))
}

fn run(args: ops::UnpackArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let axis = position(args.axis, args.value.shape().len())?;
    (0..).zip(args.output).try_for_each(|(at, output)| {
        Window::of(args.value).cut(axis, at, 1, 1).copy_to(cpu, output)
    })
}
