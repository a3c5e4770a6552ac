//! Rounding to evenly spaced levels.

use super::evaluate;
use crate::Cpu;
use opsmith_model::body::{Binary, Scalar, Term, Unary};
use opsmith_model::{DType, Real, Result, Tensor, ensure};

/// How many levels a quantized number has.
pub(crate) struct Levels {
    pub num_bits: i64,
    pub narrow_range: bool,
}

impl Levels {
    /// Rounds each channel of `inputs` within its range; all of them, if there is one range.
    pub fn round(
        self,
        cpu: &Cpu,
        inputs: &Tensor<f32>,
        [min, max]: [&Tensor<f32>; 2],
        output: &mut Tensor,
    ) -> Result<()> {
        ensure!((2..=16).contains(&self.num_bits), "`num_bits` must be from 2 to 16");
        let (first, last) = (f32::from(self.narrow_range), ((1 << self.num_bits) - 1) as f32);
        // Each range moves a little, so that 0 falls on a level.
        let grid = |(&min, &max): (&f32, &f32)| {
            let (step, density) = ((max - min) / (last - first), (last - first) / (max - min));
            let zero = (first - min / step).clamp(first, last).round();
            match (min, max) {
                (0.0, 0.0) => [0.0; 5],
                _ => [(first - zero) * step, (last - zero) * step, density, zero - first, step],
            }
        };
        let grids: Vec<_> = min.data().iter().zip(max.data()).map(grid).collect();
        let parts = (0..5).map(|part| Tensor::from_fn(min.shape(), |at| grids[at][part]));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let operands: Vec<_> = [inputs].into_iter().chain(&parts).map(Tensor::as_dyn).collect();
        evaluate(cpu, &operands, output, |formula, regs| {
            use Binary::{Add, Max, Min, Mul, Sub};
            let &[x, low, high, density, zero, step] = regs else { unreachable!("there are six") };
            let mut push = |term| formula.push(DType::F32, term);
            let half = push(Term::Const(Scalar::Float(Real(0.5))));
            let steps =
                [(Min, high), (Max, low), (Sub, low), (Mul, density), (Sub, zero), (Add, half)];
            let level =
                steps.into_iter().fold(x, |x, (op, other)| push(Term::Binary(op, x, other)));
            let level = push(Term::Unary(Unary::Floor, level));
            push(Term::Binary(Mul, level, step))
        })
    }
}
