use crate::support::*;
use fastrand::Rng;
use opsmith_cpu::Reduction::{self, *};
use opsmith_cpu::{Cpu, Reduce};
use opsmith_model::{DType, Tensor};

fn kept(shape: &[usize], axes: &[usize]) -> Vec<usize> {
    shape.iter().enumerate().map(|(dim, &len)| if axes.contains(&dim) { 1 } else { len }).collect()
}

fn reduce(cpu: &Cpu, reduction: Reduction, input: &Tensor, axes: &[usize]) -> Tensor {
    let mut output = dirty(input.dtype(), &kept(input.shape(), axes));
    let plan = Reduce::new(reduction, input.dtype(), input.shape(), axes).unwrap();
    plan.run(cpu, input, &mut output).unwrap();
    output
}

#[test]
fn random_reductions_are_exact() {
    let cpus = cpus();
    for seed in 0..700 {
        let rng = &mut Rng::with_seed(seed);
        let shape = shape(rng, if seed % 10 == 0 { 100_000 } else { 6000 });
        let axes: Vec<_> = (0..shape.len()).rev().filter(|_| rng.bool()).collect();
        let reduction = pick(rng, &[Sum, Product, Mean, Max, Min, All, Any]);
        let dtype =
            if matches!(reduction, All | Any) { DType::Bool } else { pick(rng, &numbers()) };
        let input = tensor(dtype, &shape, |_| match reduction {
            Product => pick(rng, &[1.0, -1.0]),
            All | Any => f64::from((rng.u8(..) == 0) == (reduction == Any)),
            Sum => rng.i8(-100..100).into(),
            _ => rng.u8(..100).into(),
        });
        if axes.iter().any(|&axis| shape[axis] == 0) {
            continue;
        }

        let kept = kept(&shape, &axes);
        let mut groups = vec![Vec::new(); kept.iter().product()];
        let signed = if dtype.is_int() { cast(&input, DType::I8) } else { input.clone() };
        for (at, x) in floats(&signed).into_iter().enumerate() {
            groups[position(&kept, &index(&shape, at))].push(x);
        }
        let expected = tensor(dtype, &kept, |at| {
            let (count, group) = (groups[at].len() as f64, groups[at].iter().copied());
            match reduction {
                Sum => group.sum(),
                Mean => group.sum::<f64>() / count,
                Product | All => group.product(),
                Max | Any => group.fold(f64::MIN, f64::max),
                Min => group.fold(f64::MAX, f64::min),
            }
        });
        for cpu in &cpus {
            let case = (seed, cpu, reduction, &shape, &axes);
            assert_same(&reduce(cpu, reduction, &input, &axes), &expected, case);
        }
    }
}

#[test]
fn nan_wins_in_every_lane() {
    for (cpu, len) in cpus().iter().flat_map(|cpu| LANE_LENS.map(|len| (cpu, len))) {
        for (at, reduction) in (0..len).flat_map(|at| [(at, Max), (at, Min)]) {
            let holed = |shape: &[usize]| {
                tensor(DType::F32, shape, |i| if i == at * shape[1] { f64::NAN } else { i as f64 })
            };
            assert!(floats(&reduce(cpu, reduction, &holed(&[len, 1]), &[0]))[0].is_nan());
            let columns = floats(&reduce(cpu, reduction, &holed(&[len, 2]), &[0]));
            assert!(columns[0].is_nan() && !columns[1].is_nan());
        }
    }
}

#[test]
fn an_empty_axis_gives_the_identity() {
    let infinity = f64::INFINITY;
    let cases = [(Sum, 0.0), (Product, 1.0), (Max, -infinity), (Min, infinity), (Mean, f64::NAN)];
    for (reduction, identity) in cases {
        for &dtype in &[DType::FLOAT, &[DType::I64]].concat() {
            let found = reduce(&Cpu::default(), reduction, &dirty(dtype, &[3, 0]), &[1]);
            assert_same(&found, &tensor(dtype, &[3, 1], |_| identity), reduction);
        }
    }
    for (reduction, identity) in [(All, true), (Any, false)] {
        let found = reduce(&Cpu::default(), reduction, &dirty(DType::Bool, &[0]), &[0]);
        assert_eq!(found.elements::<bool>().unwrap(), [identity]);
    }
}

#[test]
fn long_sums_are_accurate_and_do_not_depend_on_threads() {
    let len = 1 << 21;
    for shape in [[len, 1], [len, 2]] {
        let tenths = Tensor::from_fn(shape, |_| 0.1f32).unwrap().into_dyn();
        for cpu in cpus() {
            let sum = reduce(&cpu, Sum, &tenths, &[0]);
            assert!((floats(&sum)[0] / (0.1 * len as f64) - 1.0).abs() < 5e-6, "{cpu:?}: {sum:?}");
            assert_eq!(sum, reduce(&Cpu::new(1).with_level(cpu.level()), Sum, &tenths, &[0]));
        }
    }
}
