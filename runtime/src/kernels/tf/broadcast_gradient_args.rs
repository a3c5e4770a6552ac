//! The kernel of `tf.BroadcastGradientArgs`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::cast;
use opsmith_model::ensure;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::BroadcastGradientArgsArgs::kernel(run))
}

fn run(args: ops::BroadcastGradientArgsArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let shapes = [args.s0.to_ints()?, args.s1.to_ints()?];
    let rank = shapes[0].len().max(shapes[1].len());
    let [a, b] = shapes.each_ref().map(|it| [&vec![1; rank - it.len()], &it[..]].concat());
    let agree = a.iter().zip(&b).all(|(&a, &b)| a == b || a == 1 || b == 1);
    ensure!(agree, "shapes {:?} and {:?} do not broadcast", shapes[0], shapes[1]);
    for (shape, output) in [(&a, args.r0), (&b, args.r1)] {
        // TensorFlow lists each axis of size 1, unless the shapes are the same.
        let axes: Vec<_> = (0..rank as i64)
            .filter(|&axis| shape[axis as usize] == 1 && shapes[0] != shapes[1])
            .collect();
        output.set(cast(cpu, ir::Tensor::vector(axes).as_dyn(), args.s0.dtype())?);
    }
    Ok(())
}
