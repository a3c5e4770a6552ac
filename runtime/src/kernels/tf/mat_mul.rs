//! The kernel of `tf.MatMul`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Product, multiply, numbers};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add_product(ops::MatMulView::DEF, |cx| {
        Product::of_matrices(cx, ["transpose_a", "transpose_b"])
    });
    runtime.add(ops::MatMulArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::MatMulArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    multiply(cpu, [args.a, args.b], [args.transpose_a, args.transpose_b], args.product.tensor())
}
