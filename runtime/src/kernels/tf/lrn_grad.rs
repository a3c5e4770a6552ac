//! The kernel of `tf.LRNGrad`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{LOCAL_NORM_COST, LocalNorm, cast, cast_into};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::LRNGradArgs::kernel(run))
}

fn run(args: ops::LRNGradArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let norm = LocalNorm::new(args.depth_radius, args.bias, args.alpha)?;
    let single = |tensor| cast(cpu, tensor, ir::DType::F32)?.typed::<f32>();
    let given = [single(args.input_grads)?, single(args.input_image)?, single(args.output_image)?];
    let len = args.input_image.shape()[3];
    cast_into(cpu, ir::DType::F32, args.output.tensor(), |output| {
        cpu.for_each_chunk(output.elements_mut::<f32>()?, len, LOCAL_NORM_COST, |start, chunk| {
            // The sums take the place of the bases, a pixel at a time.
            norm.bases(&given[1].data()[start..], len, chunk);
            let mut bases = vec![0.0; len];
            for (start, sums) in (start..).step_by(len).zip(chunk.chunks_exact_mut(len)) {
                let [grads, x, y] = given.each_ref().map(|it| &it.data()[start..][..len]);
                bases.copy_from_slice(sums);
                sums.fill(0.0);
                for (channel, &base) in bases.iter().enumerate() {
                    sums[channel] += grads[channel] * base.powf(-args.beta);
                    let slope = -2.0 * norm.alpha * args.beta * y[channel] / base * grads[channel];
                    let near = norm.near(channel, len);
                    sums[near.clone()]
                        .iter_mut()
                        .zip(&x[near])
                        .for_each(|(sum, x)| *sum += slope * x);
                }
            }
        });
        Ok(())
    })
}
