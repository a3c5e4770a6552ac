//! The kernel of `tf.StridedSlice`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::Window;
use ir::shapes::{Cut, StridedSlice};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::StridedSliceArgs::kernel(run))
}

fn run(args: ops::StridedSliceArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let known = |ints: &ir::Tensor| ints.to_ints().map(|ints| ints.into_iter().map(Some).collect());
    let slice = StridedSlice {
        begin: known(args.begin)?,
        end: known(args.end)?,
        strides: known(args.strides)?,
        masks: [
            args.begin_mask,
            args.end_mask,
            args.ellipsis_mask,
            args.new_axis_mask,
            args.shrink_axis_mask,
        ],
    };
    let (cuts, _) = slice.resolve(ir::Shape::of(args.input.shape()).dims().unwrap_or_default())?;
    let mut window = Window::of(args.input);
    for (axis, cut) in cuts.into_iter().enumerate() {
        if let Cut { start: Some(start), step: Some(step), len: Some(len) } = cut {
            window = window.cut(axis, start, step, len as usize);
        }
    }
    window.copy_to(cpu, args.output)
}
