//! What the tests of products and convolutions share.

use crate::support::{dirty, floats, pick, whole};
use fastrand::Rng;
use opsmith_cpu::{Adjustment, Cpu, MatMul, Packed, Rhs};
use opsmith_model::{DType, Tensor};

/// The results with the right operand as it is, and then packed if it can be.
pub fn each_way(
    cpu: &Cpu,
    plan: &MatMul,
    a: &Tensor,
    b: &Tensor,
    inputs: &[Tensor],
) -> Vec<Vec<f64>> {
    let packed = plan.packing().map(|packing| Packed::new(cpu, b, packing).unwrap());
    let run = |rhs| {
        let mut outputs = [dirty(a.dtype(), plan.shape())];
        plan.run(cpu, a, rhs, &Vec::from_iter(inputs), &mut outputs).unwrap();
        floats(&outputs[0])
    };
    [Rhs::Tensor(b)].into_iter().chain(packed.as_ref().map(Rhs::Packed)).map(run).collect()
}

pub fn adjustment(rng: &mut Rng) -> Adjustment {
    let ceiling = pick(rng, &[None, Some(6.0), Some(f64::INFINITY)]);
    Adjustment { scale: rng.bool(), bias: rng.bool(), residual: rng.bool(), ceiling }
}

/// Adjusts `matrix` by random operands, and gives those. The scale has this many rows and columns.
pub fn adjust(
    rng: &mut Rng,
    adjustment: Adjustment,
    dtype: DType,
    [scales, columns]: [usize; 2],
    matrix: &mut [f64],
) -> Vec<Tensor> {
    let tensors = [scales * columns, columns, matrix.len()].map(|len| whole(rng, dtype, &[len]));
    let ([scale, bias, residual], share) = (tensors.each_ref().map(floats), matrix.len() / scales);
    for (at, x) in matrix.iter_mut().enumerate() {
        *x *= if adjustment.scale { scale[at / share * columns + at % columns] } else { 1.0 };
        *x += if adjustment.bias { bias[at % columns] } else { 0.0 };
        *x += if adjustment.residual { residual[at] } else { 0.0 };
        *x = adjustment.ceiling.map_or(*x, |ceiling| x.clamp(0.0, ceiling));
    }
    let are_read = [adjustment.scale, adjustment.bias, adjustment.residual];
    tensors.into_iter().zip(are_read).filter_map(|(it, is_read)| is_read.then_some(it)).collect()
}
