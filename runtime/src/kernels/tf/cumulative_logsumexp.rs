//! The kernel of `tf.CumulativeLogsumexp`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{Number, Scan, add_each};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    add_each!(runtime, [ir::f16, ir::bf16, f32, f64] T => ops::CumulativeLogsumexpArgs::kernel(run::<T>))
}

fn run<T: Number + Into<f64>>(
    args: ops::CumulativeLogsumexpArgs<'_, T, ir::Dyn>,
    cpu: &Cpu,
) -> ir::Result<()> {
    let scan = Scan { axis: args.axis, exclusive: args.exclusive, reverse: args.reverse };
    scan.run(cpu, args.x, args.out, T::near(f64::NEG_INFINITY), |total, x| {
        let (low, high): (f64, f64) = (total.smaller(x).into(), total.larger(x).into());
        T::near(if high == f64::NEG_INFINITY { high } else { high + (low - high).exp().ln_1p() })
    })
}
