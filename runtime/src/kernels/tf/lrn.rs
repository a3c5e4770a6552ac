//! The kernel of `tf.LRN`.

use super::{Cpu, Runtime, ir, ops};
use crate::routines::{LOCAL_NORM_COST, LocalNorm, cast, evaluate};
use opsmith_model::body::{Binary, Term, Unary};

pub(super) fn register(runtime: &mut Runtime) -> ir::Result<()> {
    runtime.add(ops::LRNArgs::kernel(run))
}

fn run(args: ops::LRNArgs<'_, ir::Dyn>, cpu: &Cpu) -> ir::Result<()> {
    let norm = LocalNorm::new(args.depth_radius, args.bias, args.alpha)?;
    let (input, len) =
        (cast(cpu, args.input, ir::DType::F32)?.typed::<f32>()?, args.input.shape()[3]);
    let mut bases = ir::Tensor::zeros(ir::DType::F32, input.shape())?;
    cpu.for_each_chunk(bases.elements_mut::<f32>()?, len, LOCAL_NORM_COST, |start, chunk| {
        cpu.vectorized(
            #[inline(always)]
            || norm.bases(&input.data()[start..], len, chunk),
        );
    });
    let exponent = ir::Tensor::scalar(-args.beta).into_dyn();
    evaluate(cpu, &[input.as_dyn(), &bases, &exponent], args.output.tensor(), |formula, regs| {
        if args.beta == 0.5 {
            let root = formula.push(ir::DType::F32, Term::Unary(Unary::Sqrt, regs[1]));
            return formula.push(ir::DType::F32, Term::Binary(Binary::Div, regs[0], root));
        }
        let factor = formula.push(ir::DType::F32, Term::Binary(Binary::Pow, regs[1], regs[2]));
        formula.push(ir::DType::F32, Term::Binary(Binary::Mul, regs[0], factor))
    })
}
