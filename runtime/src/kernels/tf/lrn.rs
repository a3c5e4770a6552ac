//! The kernel of `tf.LRN`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{LOCAL_NORM_COST, LocalNorm, cast, cast_into};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::LRNArgs::kernel(run))
}

fn run(args: ops::LRNArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let norm = LocalNorm::new(args.depth_radius, args.bias, args.alpha)?;
    let (input, len) =
        (cast(cpu, args.input, ir::DType::F32)?.typed::<f32>()?, args.input.shape()[3]);
    cast_into(cpu, ir::DType::F32, args.output.tensor(), |output| {
        cpu.for_each_chunk(output.elements_mut::<f32>()?, len, LOCAL_NORM_COST, |start, chunk| {
            for (output, pixel) in
                chunk.chunks_exact_mut(len).zip(input.data()[start..].chunks_exact(len))
            {
                for (channel, output) in output.iter_mut().enumerate() {
                    *output = pixel[channel] * norm.base(pixel, channel).powf(-args.beta);
                }
            }
        });
        Ok(())
    })
}
