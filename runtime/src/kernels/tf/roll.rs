//! The kernel of `tf.Roll`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{add_each, around};
use opsmith_model::rule::position;

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, native T => ops::RollArgs::kernel(run::<T>))
}

fn run<T: ir::Native>(args: ops::RollArgs<'_, T, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let (shape, input) = (args.input.shape(), args.input.data());
    let mut shifts = vec![0; shape.len()];
    for (shift, axis) in args.shift.to_ints()?.into_iter().zip(args.axis.to_ints()?) {
        let axis = position(axis, shape.len())?;
        let len = shape[axis].max(1);
        shifts[axis] = (shifts[axis] + shift.rem_euclid(len as i64) as usize) % len;
    }
    // From the last axis that moves on, the elements make a block that is copied in two runs.
    let last = shifts.iter().rposition(|&shift| shift > 0).unwrap_or(0);
    let [_, len, width] = around(shape, last);
    let (block_len, moved) = (len * width, shifts[last] * width);
    cpu.for_each_chunk(args.output.overwrite(), 16, 1, |mut at, mut rest| {
        while !rest.is_empty() {
            let (mut block, within) = (at / block_len, at % block_len);
            let (mut source, run) = match within.checked_sub(moved) {
                Some(source) => (source, block_len - within),
                None => (block_len - moved + within, moved - within),
            };
            let mut stride = block_len;
            for (&len, shift) in shape[..last].iter().zip(&shifts).rev() {
                source += (block + len - shift) % len * stride;
                (block, stride) = (block / len, stride * len);
            }
            let run = rest.split_off_mut(..run.min(rest.len())).unwrap_or_default();
            run.clone_from_slice(&input[source..][..run.len()]);
            at += run.len();
        }
    });
    Ok(())
}
