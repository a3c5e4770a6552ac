use crate::support::*;
use fastrand::Rng;
use opsmith_cpu::{Cpu, Softmax};
use opsmith_model::{DType, Tensor};

/// The softmax of `x`, and its log-softmax.
fn both(cpu: &Cpu, x: &Tensor) -> [Vec<f64>; 2] {
    [Softmax::new, Softmax::log].map(|plan| {
        let mut output = dirty(x.dtype(), x.shape());
        plan(x.dtype(), x.shape()).unwrap().run(cpu, x, &mut output).unwrap();
        floats(&output)
    })
}

#[test]
fn rows_of_any_length_are_accurate() {
    let rng = &mut Rng::with_seed(0);
    for (dtype, tolerance) in [(DType::F32, 3e-6), (DType::F64, 1e-13), (DType::BF16, 4e-3)] {
        for shape in (0..70).map(|len| [19, len]).chain([[0, 3], [3000, 10], [7, 5001]]) {
            let x = tensor(dtype, &shape, |_| 500.0 + 10.0 * rng.f64());
            let (xs, mut logs) = (floats(&x), Vec::new());
            for row in xs.chunks(shape[1].max(1)) {
                let total: f64 = row.iter().map(|x| (x - 505.0).exp()).sum();
                logs.extend(row.iter().map(|x| x - 505.0 - total.ln()));
            }
            for cpu in cpus() {
                let [plain, log] = both(&cpu, &x);
                for ((plain, log), exact) in plain.iter().zip(log).zip(&logs) {
                    assert!(
                        (plain / exact.exp() - 1.0).abs() < tolerance,
                        "{cpu:?} {dtype} {shape:?}"
                    );
                    assert!(
                        (log - exact).abs() < tolerance * (1.0 - exact),
                        "{cpu:?} {dtype} {shape:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn values_that_are_not_finite_stay_in_their_row() {
    for (cpu, len) in cpus().iter().flat_map(|cpu| LANE_LENS.map(|len| (cpu, len))) {
        for at in 0..len {
            let row = |i: usize| {
                let marked = [f64::NAN, f64::INFINITY, 7.0][i / len];
                if i % len == at { marked } else { f64::NEG_INFINITY }
            };
            let [plain, log] = both(cpu, &tensor(DType::F32, &[3, len], row));
            assert!(plain[..2 * len].iter().chain(&log[..2 * len]).all(|x| x.is_nan()));
            for i in 0..len {
                let expected = if i == at { (1.0, 0.0) } else { (0.0, f64::NEG_INFINITY) };
                assert_eq!((plain[2 * len + i], log[2 * len + i]), expected);
            }
        }
    }
}
