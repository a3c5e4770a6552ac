//! The error bounds in `docs/accuracy.md`.

use crate::support::{assert_same, binary, cast, cpus, floats, run, unary};
use fastrand::Rng;
use opsmith_cpu::reference::evaluate;
use opsmith_model::body::{Binary, Formula, Unary};
use opsmith_model::{DType, Tensor};

/// The bounds in ulp for `f32` and `f64`.
const BOUNDS: &[(Unary, [f64; 2])] = &[
    (Unary::Exp, [1.5, 2.0]),
    (Unary::Expm1, [2.5, 2.0]),
    (Unary::Log, [1.5, 2.0]),
    (Unary::Log1p, [2.0, 2.0]),
    (Unary::Tanh, [3.0, 4.0]),
    (Unary::Sigmoid, [3.0, 4.0]),
    (Unary::Erf, [3.5, 0.0]),
    (Unary::Erfc, [7.0, 0.0]),
    (Unary::Sin, [1.0, 0.0]),
    (Unary::Cos, [1.0, 0.0]),
    (Unary::Tan, [0.501, 0.0]),
    (Unary::Asin, [0.501, 0.0]),
    (Unary::Acos, [0.501, 0.0]),
    (Unary::Atan, [0.501, 0.0]),
    (Unary::Sinh, [0.501, 0.0]),
    (Unary::Cosh, [0.501, 0.0]),
    (Unary::Asinh, [0.501, 0.0]),
    (Unary::Acosh, [0.501, 0.0]),
    (Unary::Atanh, [0.501, 0.0]),
    (Unary::Lgamma, [0.5, 0.0]),
];

/// Where functions are special, overflow or underflow, with both signs.
fn edges() -> Vec<f64> {
    let (single, double) = (f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE);
    let limits = [0.0, 5e-324, double, 1.4e-45, single, f32::MAX.into(), f64::MAX, f64::INFINITY];
    let thresholds =
        [0.5, 1.0, 2.0, 3.0, 88.72, 88.73, 103.9, 709.78, 709.79, 745.1, 1e6, f64::NAN];
    limits.into_iter().chain(thresholds).flat_map(|x| [x, -x]).collect()
}

/// The edges, then values of every magnitude, and many of the usual ones.
fn samples(rng: &mut Rng, dtype: DType) -> Vec<f64> {
    let random = (0..30_000).map(|at| match at % 3 {
        0 if dtype == DType::F32 => f32::from_bits(rng.u32(..)).into(),
        0 => f64::from_bits(rng.u64(..)),
        _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-3..12)),
    });
    edges().into_iter().chain(random).collect()
}

fn vector(dtype: DType, values: Vec<f64>) -> Tensor {
    cast(Tensor::vector(values).as_dyn(), dtype)
}

/// The error in units of the last place. A wrong NaN or sign is an infinite error.
fn ulps(dtype: DType, found: f64, exact: f64) -> f64 {
    let (rounded, epsilon, least) = match dtype {
        DType::F32 => ((exact as f32).into(), f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (exact, f64::EPSILON, f64::MIN_POSITIVE),
    };
    if found.is_nan() || exact.is_nan() {
        return if found.is_nan() == exact.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if found.is_sign_negative() != exact.is_sign_negative() {
        return f64::INFINITY;
    }
    if rounded.is_infinite() || exact == 0.0 {
        return if found == rounded { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(exact.abs().max(least).to_bits() >> 52 << 52);
    (found - exact).abs() / (binade * epsilon)
}

/// The largest error at any level, against the reference in `f64`, and the first argument there.
fn worst(formula: impl Fn(DType) -> Formula, inputs: &[&Tensor]) -> (f64, f64) {
    let (dtype, shape) = (inputs[0].dtype(), inputs[0].shape());
    let wide: Vec<_> = inputs.iter().map(|input| cast(input, DType::F64)).collect();
    let exact = evaluate(&formula(DType::F64), &wide.iter().collect::<Vec<_>>(), shape).unwrap();
    let (exact, xs) = (exact[0].elements::<f64>().unwrap(), wide[0].elements::<f64>().unwrap());
    let mut worst = (0.0, 0.0);
    for cpu in cpus() {
        let found = floats(&run(&cpu, &formula(dtype), inputs, shape).unwrap()[0]);
        let errors = found.iter().zip(exact).map(|(&found, &exact)| ulps(dtype, found, exact));
        worst = errors.zip(xs.iter().copied()).fold(worst, |a, b| if b.0 > a.0 { b } else { a });
    }
    worst
}

#[test]
fn functions_keep_their_bounds() {
    let mut rng = Rng::with_seed(1);
    for (at, dtype) in [DType::F32, DType::F64].into_iter().enumerate() {
        let x = vector(dtype, samples(&mut rng, dtype));
        for &(op, bounds) in BOUNDS {
            let (error, x) = worst(|dtype| unary(dtype, op), &[&x]);
            assert!(error <= bounds[at], "{op:?} of {dtype} is off by {error} ulp at {x:e}");
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn functions_keep_their_bounds_on_a_dense_sweep() {
    let bits = (0..=u32::MAX).step_by(257);
    let x = Tensor::vector(bits.map(f32::from_bits).collect::<Vec<_>>()).into_dyn();
    let errors = BOUNDS.iter().map(|&(op, _)| (op, worst(|dtype| unary(dtype, op), &[&x])));
    let errors: Vec<_> = errors.collect();
    println!("{errors:?}");
    assert!(errors.iter().zip(BOUNDS).all(|((_, (error, _)), (_, bounds))| *error <= bounds[0]));
}

#[test]
fn pow_and_atan2_keep_their_bounds() {
    let mut rng = Rng::with_seed(2);
    let pairs = edges().into_iter().flat_map(|x| edges().into_iter().map(move |y| (x, y)));
    let random = samples(&mut rng, DType::F32).into_iter().map(|x| (x, rng.i8(..) as f64 / 8.0));
    let (x, y): (Vec<_>, Vec<_>) = pairs.chain(random).unzip();
    let [x, y] = [x, y].map(|values| vector(DType::F32, values));
    for (op, bound) in [(Binary::Pow, 1.0), (Binary::Atan2, 0.501)] {
        let (error, x) = worst(|dtype| binary(dtype, op), &[&x, &y]);
        assert!(error <= bound, "{op:?} is off by {error} ulp at {x:e}");
    }
}

#[test]
fn no_result_depends_on_its_lane() {
    for dtype in [DType::F32, DType::F64] {
        let values = samples(&mut Rng::with_seed(3), dtype)[..300].to_vec();
        let singles: Vec<_> = values.iter().map(|&x| vector(dtype, vec![x])).collect();
        let together = vector(dtype, values);
        for (cpu, &(op, _)) in cpus().iter().flat_map(|cpu| BOUNDS.iter().map(move |op| (cpu, op)))
        {
            let apply =
                |x: &Tensor| run(cpu, &unary(dtype, op), &[x], x.shape()).unwrap().remove(0);
            let apart = singles.iter().map(|x| floats(&apply(x))[0]).collect();
            assert_same(&apply(&together), &vector(dtype, apart), (cpu, op));
        }
    }
}
