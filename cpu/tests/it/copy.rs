use crate::support::*;
use fastrand::Rng;
use opsmith_cpu::{Cpu, StridedCopy};
use opsmith_model::{BString, DType, Tensor};

/// A tensor whose element at each position is a function of `source(position)`.
fn labelled(dtype: DType, shape: &[usize], source: impl Fn(usize) -> usize) -> Tensor {
    if dtype == DType::String {
        let label = |at| BString::from(source(at).to_string());
        return Tensor::from_fn(shape, label).unwrap().into_dyn();
    }
    let label = |at| Rng::with_seed(source(at) as u64).u128(..).to_le_bytes();
    let bytes = (0..shape.iter().product()).flat_map(|at| label(at).into_iter().take(dtype.size()));
    Tensor::from_bytes(dtype, shape, &bytes.collect::<Vec<_>>()).unwrap()
}

#[test]
fn random_views_are_copied() {
    use DType::*;
    let cpus = cpus();
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let dtype = pick(rng, &[F32, F32, F32, F64, F16, Bool, QI8, Complex64, Complex128, String]);
        let whole = shape(rng, if seed % 10 == 0 { 80_000 } else { 5000 });
        let (mut axes, mut offset, mut stride) = (Vec::new(), 0, 1);
        for &len in whole.iter().rev() {
            let step = pick(rng, &[1, 1, 1, 1, 1, -1, 2, -3, 0isize]);
            offset += if step < 0 { len.saturating_sub(1) * stride } else { 0 };
            axes.insert(0, (len.div_ceil(step.unsigned_abs().max(1)), step * stride as isize));
            stride *= len;
        }
        if rng.bool() {
            rng.shuffle(&mut axes);
        }
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();

        let input = labelled(dtype, &whole, |at| at);
        let expected = labelled(dtype, &shape, |at| {
            let steps = index(&shape, at).into_iter().zip(&strides).map(|(i, by)| i as isize * by);
            offset.wrapping_add_signed(steps.sum())
        });
        let plan = StridedCopy::new(&shape, offset, &strides).unwrap();
        for cpu in &cpus {
            let mut found = Tensor::zeros(dtype, &shape).unwrap();
            plan.run(cpu, &input, &mut found).unwrap();
            assert!(found == expected, "seed {seed}, {cpu:?}: {dtype}{shape:?} by {strides:?}");
        }
    }
}

#[test]
fn transposes_and_broadcasts_have_shorthands() {
    let x = Tensor::from([[1, 2, 3], [4, 5, 6]]).into_dyn();
    let copy = |plan: StridedCopy, len| {
        let mut output = dirty(DType::I32, &[len]);
        plan.run(&Cpu::default(), &x, &mut output).unwrap();
        output.elements::<i32>().unwrap().to_vec()
    };
    assert_eq!(copy(StridedCopy::transpose(&[2, 3], &[1, 0]).unwrap(), 6), [1, 4, 2, 5, 3, 6]);
    assert_eq!(copy(StridedCopy::broadcast(&[2, 1], &[2, 2]).unwrap(), 4), [1, 1, 2, 2]);
    assert!(StridedCopy::transpose(&[2, 3], &[1, 1]).is_err());
}

#[test]
fn views_that_leave_the_input_are_refused() {
    assert!(StridedCopy::new(&[3], 1, &[-1]).is_err());
    assert!(StridedCopy::new(&[3], 0, &[isize::MAX]).is_err());
    let (input, mut output) = (dirty(DType::F32, &[4]), dirty(DType::F32, &[3]));
    let plan = StridedCopy::new(&[3], 0, &[2]).unwrap();
    assert!(plan.run(&Cpu::default(), &input, &mut output).is_err());
}
