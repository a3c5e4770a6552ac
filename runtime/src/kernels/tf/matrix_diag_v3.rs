//! The kernel of `tf.MatrixDiagV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, band, spelling};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::MatrixDiagV3Args::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::MatrixDiagV3Args<'_, T>, _: &Cpu) -> ir::Result<()> {
    let len = args.diagonal.shape()[args.diagonal.shape().len() - 1];
    let band = band(args.output.shape(), len, args.k, spelling(args.align));
    let output = args.output.overwrite();
    output.fill(args.padding_value.data()[0].clone());
    band.for_each(|[to, from]| output[to].clone_from(&args.diagonal.data()[from]));
    Ok(())
}
