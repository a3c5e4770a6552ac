//! The kernel of `tf.OneHot`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, admit_repeats, around};
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::OneHotArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::OneHotArgs<'_, ir::Dyn, T>, _: &Cpu) -> ir::Result<()> {
    let shape = args.output.shape();
    let [_, depth, width] = around(shape, position(args.axis, shape.len())?);
    let output = args.output.overwrite();
    admit_repeats(args.off_value.as_dyn(), output.len())?;
    admit_repeats(args.on_value.as_dyn(), args.indices.len().min(output.len()))?;
    output.fill(args.off_value.data()[0].clone());
    for (at, index) in args.indices.to_ints()?.into_iter().enumerate() {
        if (0..depth as i64).contains(&index) {
            output[(at / width * depth + index as usize) * width + at % width] =
                args.on_value.data()[0].clone();
        }
    }
    Ok(())
}
