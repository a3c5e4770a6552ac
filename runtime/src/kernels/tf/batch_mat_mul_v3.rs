//! The kernel of `tf.BatchMatMulV3`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{cast, multiply, numbers};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(
        ops::BatchMatMulV3Args::kernel(run)
            .only("Ta", numbers())
            .only("Tb", numbers())
            .only("Tout", numbers()),
    )
}

fn run(args: ops::BatchMatMulV3Args<'_, ir::Dyn, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let output = args.output.tensor();
    let (x, y) = (cast(cpu, args.x, output.dtype())?, cast(cpu, args.y, output.dtype())?);
    multiply(cpu, [&x, &y], [args.adj_x, args.adj_y], output)
}
