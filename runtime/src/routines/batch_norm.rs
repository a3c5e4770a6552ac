//! Batch normalisation.

use super::{cast, evaluate, reduce_around};
use crate::{Cpu, Sizes};
use opsmith_cpu::Reduction;
use opsmith_ir::Output;
use opsmith_model::body::{Binary, Formula, Reg, Term};
use opsmith_model::{BString, DType, Element, Result, Tensor};

/// The operands and attrs that all forms of `FusedBatchNorm` share.
pub(crate) struct BatchNorm<'a> {
    pub x: &'a Tensor,
    pub scale: &'a Tensor<f32>,
    pub offset: &'a Tensor<f32>,
    pub mean: &'a Tensor<f32>,
    pub variance: &'a Tensor<f32>,
    pub epsilon: f32,
    pub exponential_avg_factor: f32,
    pub data_format: BString,
    pub is_training: bool,
}

/// Runs a [`BatchNorm`] on the `…Args` of any of its forms, whose fields are alike.
macro_rules! batch_norm {
    ($args:ident, $cpu:expr) => {
        $crate::routines::BatchNorm {
            x: $args.x.as_dyn(),
            scale: $args.scale,
            offset: $args.offset,
            mean: $args.mean,
            variance: $args.variance,
            epsilon: $args.epsilon,
            exponential_avg_factor: $args.exponential_avg_factor,
            data_format: $crate::routines::spelling($args.data_format),
            is_training: $args.is_training,
        }
        .run(
            $cpu,
            $args.y,
            [$args.batch_mean, $args.batch_variance],
            [$args.reserve_space_1, $args.reserve_space_2],
        )
    };
}

pub(crate) use batch_norm;

impl BatchNorm<'_> {
    /// Writes `y`, the moving mean and variance, and the two that `y` was normalised with.
    pub fn run<T: Element>(
        self,
        cpu: &Cpu,
        y: Output<'_, T>,
        moving: [Output<'_, f32>; 2],
        used: [Output<'_, f32>; 2],
    ) -> Result<()> {
        let given = [self.mean, self.variance];
        let moments = if self.is_training { self.moments(cpu)? } else { given.map(Tensor::clone) };
        let gain = |at| self.scale.data()[at] / f32::sqrt(moments[1].data()[at] + self.epsilon);
        let (mean, offset) = (self.by_channel(&moments[0])?, self.by_channel(self.offset)?);
        let gain = self.by_channel(&Tensor::from_fn(self.scale.shape(), gain)?)?;
        evaluate(cpu, &[self.x, &mean, &gain, &offset], y.tensor(), |formula, regs| {
            let centred = centred(formula, regs);
            let scaled = formula.push(DType::F32, Term::Binary(Binary::Mul, centred, regs[2]));
            formula.push(DType::F32, Term::Binary(Binary::Add, scaled, regs[3]))
        })?;

        // The moving variance estimates that of the population.
        let samples = self.x.len() / self.scale.len().max(1);
        let corrections = [1.0, samples as f32 / (samples.max(2) - 1) as f32];
        for (kind, (moving, used)) in moving.into_iter().zip(used).enumerate() {
            let (old, new, share) =
                (given[kind].data(), moments[kind].data(), self.exponential_avg_factor);
            used.overwrite().copy_from_slice(new);
            for (at, moved) in moving.overwrite().iter_mut().enumerate() {
                *moved = match new[at] * corrections[kind] {
                    _ if !self.is_training => old[at],
                    new if share == 1.0 => new,
                    new => (1.0 - share) * old[at] + share * new,
                };
            }
        }
        Ok(())
    }

    fn channel_axis(&self) -> usize {
        if self.data_format.ends_with(b"C") { self.x.shape().len() - 1 } else { 1 }
    }

    /// A vector in the shape that broadcasts along the channels of `x`.
    fn by_channel(&self, vector: &Tensor<f32>) -> Result<Tensor> {
        let mut shape = Sizes::from_elem(1, self.x.shape().len());
        shape[self.channel_axis()] = vector.len();
        vector.as_dyn().clone().reshaped(&shape)
    }

    /// The mean and variance of each channel.
    fn moments(&self, cpu: &Cpu) -> Result<[Tensor<f32>; 2]> {
        let mean_of =
            |x| reduce_around(cpu, Reduction::Mean, x, Some(self.channel_axis()))?.typed();
        let x = cast(cpu, self.x, DType::F32)?;
        let (mean, mut squares) = (mean_of(&x)?, Tensor::zeros(DType::F32, x.shape())?);
        evaluate(cpu, &[&x, &self.by_channel(&mean)?], &mut squares, |formula, regs| {
            let centred = centred(formula, regs);
            formula.push(DType::F32, Term::Binary(Binary::Mul, centred, centred))
        })?;
        Ok([mean, mean_of(&squares)?])
    }
}

/// The first input, in `f32`, less the second.
fn centred(formula: &mut Formula, regs: &[Reg]) -> Reg {
    let x = formula.push(DType::F32, Term::Cast(regs[0]));
    formula.push(DType::F32, Term::Binary(Binary::Sub, x, regs[1]))
}
