//! The kernel of `tf.ArgMax`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around, axis_in, write_ints};
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, plain T => ops::ArgMaxArgs::kernel(run::<T>))
}

fn run<T: ir::Native + PartialOrd>(
    args: ops::ArgMaxArgs<'_, T, ir::Dyn, ir::Dyn>,
    _: &Cpu,
) -> ir::Result<()> {
    let shape = args.input.shape();
    let [_, len, width] = around(shape, axis_in(args.dimension, shape.len())?);
    ensure!(len > 0, "an empty axis has no largest element");
    let blocks = args.input.data().chunks_exact((len * width).max(1));
    let lanes = blocks.flat_map(|block| (0..width).map(move |lane| &block[lane..]));
    let first_largest = |lane: &[T]| {
        (1..len).fold(0, |best, at| if lane[at * width] > lane[best * width] { at } else { best })
            as i64
    };
    write_ints(args.output.tensor(), lanes.map(first_largest))
}
