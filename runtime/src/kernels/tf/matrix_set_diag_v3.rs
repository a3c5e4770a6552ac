//! The kernel of `tf.MatrixSetDiagV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, band, spelling};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::MatrixSetDiagV3Args::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::MatrixSetDiagV3Args<'_, T>, _: &Cpu) -> ir::Result<()> {
    let len = args.diagonal.shape()[args.diagonal.shape().len() - 1];
    let band = band(args.input.shape(), len, args.k, spelling(args.align));
    let output = args.output.overwrite();
    output.clone_from_slice(args.input.data());
    band.for_each(|[to, from]| output[to].clone_from(&args.diagonal.data()[from]));
    Ok(())
}
