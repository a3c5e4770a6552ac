//! The kernel of `tf.BatchMatMul`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Product, multiply, numbers};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime
        .add_product(ops::BatchMatMulView::DEF, |cx| Product::of_matrices(cx, ["adj_x", "adj_y"]));
    runtime.add(ops::BatchMatMulArgs::kernel(run).only("T", numbers()))
}

fn run(args: ops::BatchMatMulArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    multiply(cpu, [args.x, args.y], [args.adj_x, args.adj_y], args.output.tensor())
}
