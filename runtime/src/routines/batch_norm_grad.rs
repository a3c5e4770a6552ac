//! The gradients of batch normalisation.

use super::{cast, evaluate, reduce_around};
use crate::{Cpu, Sizes};
use opsmith_cpu::Reduction;
use opsmith_ir::Output;
use opsmith_model::body::{Binary, Formula, Reg, Term};
use opsmith_model::{BString, DType, Result, Tensor};

/// The operands and attrs that all forms of `FusedBatchNormGrad` share.
pub(crate) struct BatchNormGrad<'a> {
    pub grads: &'a Tensor,
    pub x: &'a Tensor,
    pub scale: &'a [f32],
    pub mean: &'a [f32],
    pub variance: &'a [f32],
    pub epsilon: f32,
    pub data_format: BString,
    pub is_training: bool,
}

/// Runs a [`BatchNormGrad`] on the `…Args` of any of its forms. Name the two empty results.
macro_rules! batch_norm_grad {
    ($args:ident, $cpu:expr, $($empty:ident),*) => {{
        $($args.$empty.overwrite();)*
        $crate::routines::BatchNormGrad {
            grads: $args.y_backprop.as_dyn(),
            x: $args.x.as_dyn(),
            scale: $args.scale.data(),
            mean: $args.reserve_space_1.data(),
            variance: $args.reserve_space_2.data(),
            epsilon: $args.epsilon,
            data_format: $crate::routines::spelling($args.data_format),
            is_training: $args.is_training,
        }
        .run($cpu, $args.x_backprop.tensor(), [$args.scale_backprop, $args.offset_backprop])
    }};
}

pub(crate) use batch_norm_grad;

impl BatchNormGrad<'_> {
    pub fn run(
        self,
        cpu: &Cpu,
        of_x: &mut Tensor,
        [of_scale, of_offset]: [Output<'_, f32>; 2],
    ) -> Result<()> {
        let rank = self.x.shape().len();
        let axis = if self.data_format.ends_with(b"C") { rank - 1 } else { 1 };
        let mut shape = Sizes::from_elem(1, rank);
        shape[axis] = self.scale.len();
        let by_channel =
            |at: &dyn Fn(usize) -> f32| Tensor::from_fn(&shape, at).map(Tensor::into_dyn);
        let sum = |all| reduce_around(cpu, Reduction::Sum, all, Some(axis))?.typed::<f32>();
        let apply =
            |formula: &mut Formula, op, a, b| formula.push(DType::F32, Term::Binary(op, a, b));
        let centred =
            |formula: &mut Formula, regs: &[Reg]| apply(formula, Binary::Sub, regs[1], regs[2]);

        let (grads, x) = (cast(cpu, self.grads, DType::F32)?, cast(cpu, self.x, DType::F32)?);
        let (mean, mut products) =
            (by_channel(&|at| self.mean[at])?, Tensor::zeros(DType::F32, x.shape())?);
        evaluate(cpu, &[&grads, &x, &mean], &mut products, |formula, regs| {
            let centred = centred(formula, regs);
            apply(formula, Binary::Mul, regs[0], centred)
        })?;
        let (totals, moments) = (sum(&grads)?, sum(&products)?);
        let spread = |at: usize| self.variance[at] + self.epsilon;
        of_scale
            .set(Tensor::from_fn(moments.shape(), |at| moments.data()[at] / spread(at).sqrt())?);
        of_offset.set(totals.clone());

        let gain = by_channel(&|at| self.scale[at] / spread(at).sqrt())?;
        if !self.is_training {
            return evaluate(cpu, &[&grads, &gain], of_x, |formula, regs| {
                apply(formula, Binary::Mul, regs[0], regs[1])
            });
        }
        // In training, the mean and the variance depend on `x` too.
        let samples = (x.len() / self.scale.len().max(1)) as f32;
        let slope = by_channel(&|at| moments.data()[at] / samples / spread(at))?;
        let level = by_channel(&|at| totals.data()[at] / samples)?;
        evaluate(cpu, &[&grads, &x, &mean, &slope, &level, &gain], of_x, |formula, regs| {
            let centred = centred(formula, regs);
            let through_variance = apply(formula, Binary::Mul, centred, regs[3]);
            let levelled = apply(formula, Binary::Sub, regs[0], regs[4]);
            let rest = apply(formula, Binary::Sub, levelled, through_variance);
            apply(formula, Binary::Mul, rest, regs[5])
        })
    }
}
