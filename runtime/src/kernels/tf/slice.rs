//! The kernel of `tf.Slice`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Window};
use opsmith_cpu::View;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::SliceView::DEF, |op| {
        let (begin, shape) = (op.ints(1)?, op.result_shapes()?.pop()?);
        Role::view(move |input| sliced(input, &begin, &shape))
    });
    runtime.add(ops::SliceArgs::kernel(run))
}

fn run(args: ops::SliceArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let begin = args.begin.to_ints()?;
    let window = Window::of(args.input).through(|input| sliced(input, &begin, args.output.shape()));
    window.copy_to(cpu, args.output)
}

fn sliced(input: View, begin: &[i64], shape: &[usize]) -> View {
    (0..shape.len()).fold(input, |view, axis| view.cut(axis, begin[axis], 1, shape[axis]))
}
