//! The kernel of `tf.L2Loss`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{cast, sum_of};
use opsmith_model::Real;
use opsmith_model::body::{Binary, Scalar, Term};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::L2LossArgs::kernel(run))
}

fn run(args: ops::L2LossArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let dtype = if args.t.dtype() == ir::DType::F64 { ir::DType::F64 } else { ir::DType::F32 };
    let total = sum_of(cpu, args.t, dtype, |formula, t| {
        let t = formula.push(dtype, Term::Cast(t));
        let half = formula.push(dtype, Term::Const(Scalar::Float(Real(0.5))));
        let half = formula.push(dtype, Term::Binary(Binary::Mul, t, half));
        formula.push(dtype, Term::Binary(Binary::Mul, t, half))
    })?;
    args.output.set(cast(cpu, &total, args.t.dtype())?);
    Ok(())
}
