//! The kernel of `tf.Cast`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{cast, evaluate};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    use ir::DType::{BF16, F16, F32, F64};
    // TensorFlow heeds `Truncate` for these pairs alone. The body runs the rest.
    [(F64, [F32, F16]), (F32, [F16, BF16])].into_iter().try_for_each(|(from, to)| {
        let kernel = ops::CastArgs::kernel(run).only("Truncate", [true]);
        runtime.add(kernel.only("SrcT", [from]).only("DstT", to))
    })
}

fn run(args: ops::CastArgs<'_, ir::Dyn, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let y = args.y.tensor();
    let kept_bits = match y.dtype() {
        ir::DType::BF16 => ir::bf16::MANTISSA_DIGITS,
        ir::DType::F16 => ir::f16::MANTISSA_DIGITS,
        _ => f32::MANTISSA_DIGITS,
    };
    let (mut wide, mask) =
        (cast(cpu, args.x, ir::DType::F64)?, u64::MAX << (f64::MANTISSA_DIGITS - kept_bits));
    for float in wide.elements_mut::<f64>()?.iter_mut().filter(|float| !float.is_nan()) {
        *float = f64::from_bits(float.to_bits() & mask);
    }
    evaluate(cpu, &[&wide], y, |_, regs| regs[0])
}
