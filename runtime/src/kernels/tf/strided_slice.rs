//! The kernel of `tf.StridedSlice`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Role, Strided, strided};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_role(ops::StridedSliceView::DEF, |op| {
        let masks =
            ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"];
        let masks = masks.map(|name| op.cx.attr(name).unwrap_or_default());
        let bounds =
            [op.ints(1)?, op.ints(2)?, op.ints(3)?].map(|it| ir::Tensor::vector(it).into_dyn());
        let slice = Strided::new(&op.shape(0)?, bounds.each_ref(), masks).ok()?;
        Role::view(move |input| slice.view(input))
    });
    runtime.add(ops::StridedSliceArgs::kernel(run))
}

fn run(args: ops::StridedSliceArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    strided!(args, args.input.shape())?.window(args.input).copy_to(cpu, args.output)
}
