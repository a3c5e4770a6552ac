//! The kernel of `tf.Cumsum`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, add_each, around, axis_in};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, number T => ops::CumsumArgs::kernel(run::<T>))
}

fn run<T: Number>(args: ops::CumsumArgs<'_, T, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let shape = args.x.shape();
    let [_, len, width] = around(shape, axis_in(args.axis, shape.len())?);
    let (x, out, size) = (args.x.data(), args.out.overwrite(), (len * width).max(1));
    cpu.for_each_chunk(out, size, 4, |start, chunk| {
        let mut sums = vec![T::default(); width];
        for (out, x) in chunk.chunks_exact_mut(size).zip(x[start..].chunks_exact(size)) {
            sums.fill(T::default());
            for step in 0..len {
                let row = width * if args.reverse { len - 1 - step } else { step };
                for ((sum, out), &x) in sums.iter_mut().zip(&mut out[row..]).zip(&x[row..]) {
                    let before = std::mem::replace(sum, sum.plus(x));
                    *out = if args.exclusive { before } else { *sum };
                }
            }
        }
    });
    Ok(())
}
