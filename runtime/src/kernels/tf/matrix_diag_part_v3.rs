//! The kernel of `tf.MatrixDiagPartV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, band, spelling};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::MatrixDiagPartV3Args::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::MatrixDiagPartV3Args<'_, T>, _: &Cpu) -> ir::Result<()> {
    let len = args.diagonal.shape()[args.diagonal.shape().len() - 1];
    let band = band(args.input.shape(), len, args.k, spelling(args.align));
    let diagonal = args.diagonal.overwrite();
    diagonal.fill(args.padding_value.data()[0].clone());
    band.for_each(|[from, to]| diagonal[to].clone_from(&args.input.data()[from]));
    Ok(())
}
