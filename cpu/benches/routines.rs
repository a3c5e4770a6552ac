//! Times each routine on one thread and on all: `cargo bench -p opsmith-cpu -- [FILTER]...`.
//!
//! A filter is part of a case's name, or the name of the SIMD level to use. The cases named `limit`
//! are loops written by hand, which show what the hardware allows.

use fearless_simd::prelude::*;
use opsmith_cpu::{
    Adjustment, Cpu, Elementwise, Level, MatMul, Packed, Reduce, Reduction, Rhs, Softmax,
    StridedCopy,
};
use opsmith_model::body::{Binary, Formula, Reg, Scalar, Term, Unary};
use opsmith_model::{DType::F32, Real, Result, Tensor};
use std::hint::black_box;
use std::time::{Duration, Instant};

/// How long each case is repeated.
const BUDGET: Duration = Duration::from_millis(40);

struct Bench {
    filters: Vec<String>,
    cpus: [Cpu; 2],
}

impl Bench {
    /// Prints the best time, and the rate of `work` for each nanosecond.
    fn time(&self, name: &str, work: usize, mut run: impl FnMut(&Cpu) -> Result<()>) -> Result<()> {
        if !self.filters.is_empty() && !self.filters.iter().any(|filter| name.contains(filter)) {
            return Ok(());
        }
        print!("{name:52}");
        for cpu in &self.cpus {
            let (start, mut best, mut repeats) = (Instant::now(), f64::MAX, 1);

            while start.elapsed() < BUDGET || best == f64::MAX {
                let round = Instant::now();
                (0..repeats).try_for_each(|_| run(cpu))?;
                match round.elapsed().as_secs_f64() * 1e6 {
                    micros if micros < 200.0 => repeats *= 2,
                    micros => best = best.min(micros / f64::from(repeats)),
                }
            }
            print!("{best:12.3} µs {:6.1}/ns", work as f64 / best / 1e3);
        }
        println!();
        Ok(())
    }
}

fn filled(shape: &[usize]) -> Tensor {
    Tensor::from_fn(shape, |at| (at * 37 % 256 + 1) as f32 / 64.0)
        .expect("the shape is small")
        .into_dyn()
}

/// A formula of `f32`s in postfix notation, where `x`, `y` and `z` are the inputs.
fn formula(postfix: &str) -> Formula {
    fn named<T: Copy + std::fmt::Debug>(all: &[T], name: &str) -> Option<T> {
        all.iter().copied().find(|op| format!("{op:?}") == name)
    }
    let (mut formula, mut stack) = (Formula::default(), Vec::<Reg>::new());
    for word in postfix.split(' ') {
        let mut pop = || stack.pop().expect("the formula is complete");
        let term = match (named(Unary::ALL, word), named(Binary::ALL, word), word.parse()) {
            (Some(op), ..) => Term::Unary(op, pop()),
            (_, Some(op), _) => {
                let y = pop();
                Term::Binary(op, pop(), y)
            }
            (.., Ok(number)) => Term::Const(Scalar::Float(Real(number))),
            _ => Term::Input("xyz".find(word).expect("the word is an input")),
        };
        stack.push(formula.push(F32, term));
    }
    Formula { outputs: stack, ..formula }
}

const POLYNOMIAL: &str = "x 0.5 Mul 0.25 Add x Mul y Add x Mul 1.5 Sub y Mul";

fn elementwise(bench: &Bench) -> Result<()> {
    let mut cases: Vec<(String, Vec<Vec<usize>>)> = Vec::new();
    for name in ["Exp", "Expm1", "Log", "Log1p", "Tanh", "Sigmoid", "Erf", "Erfc", "Sin", "1.5 Pow"]
    {
        cases.push((format!("x {name}"), vec![vec![16_384]]));
    }
    for len in [1, 100, 4096, 1 << 16, 1 << 20] {
        for body in ["x y Add", "x y Mul y Sigmoid Mul", POLYNOMIAL] {
            cases.push((body.into(), vec![vec![len]; 2]));
        }
    }
    for body in ["x Tanh", "x 0 Max", "x -0.7071 Mul Erfc x Mul 0.5 Mul"] {
        cases.push((body.into(), vec![vec![1 << 20]]));
    }
    for [rows, columns] in [[20_000, 3], [6000, 10], [600, 100], [200, 300], [512, 768]] {
        for (body, y) in
            [("x y Add", [1, columns]), ("x y Add", [rows, 1]), ("x y Log Mul", [rows, 1])]
        {
            cases.push((body.into(), vec![vec![rows, columns], y.to_vec()]));
        }
    }
    for (body, shapes) in cases {
        let plan = Elementwise::new(
            &formula(&body),
            &Vec::from_iter(shapes.iter().map(|s| &s[..])),
            &shapes[0],
        )?;
        let inputs: Vec<_> = shapes.iter().map(|shape| filled(shape)).collect();
        let (inputs, mut outputs) = (Vec::from_iter(&inputs), [filled(&shapes[0])]);
        let name = format!("map {body:.22} {shapes:?}");
        bench.time(&name, inputs[0].len(), |cpu| plan.run(cpu, &inputs, &mut outputs))?;
    }
    Ok(())
}

fn matmul(bench: &Bench) -> Result<()> {
    #[rustfmt::skip]
    let sizes = [
        [8, 8, 8], [1, 64, 64], [1, 256, 256], [1, 784, 512], [1, 4096, 4096], [1, 512, 10],
        [8, 512, 512], [16, 4096, 4096], [32, 256, 256], [32, 2048, 2048], [64, 784, 100],
        [1024, 512, 10], [1024, 512, 1], [1024, 10, 512], [3136, 64, 256], [128, 768, 3072],
        [1024, 1024, 1024],
    ];
    for [m, k, n] in sizes {
        let (a, b, bias) = (filled(&[m, k]), filled(&[k, n]), filled(&[n]));
        let plan = || MatMul::new(F32, &[m, k], &[k, n], [false; 2]);
        let packed = Packed::new(&bench.cpus[0], &b, plan()?.packing().expect("it has matrices"))?;
        let relu = Adjustment { bias: true, ceiling: Some(f64::INFINITY), ..Adjustment::default() };
        let mut outputs = [filled(&[m, n])];
        for (name, plan, rhs) in [
            ("relu", plan()?.with_adjustment(relu)?, Rhs::Packed(&packed)),
            (
                "tanh",
                plan()?.with_epilogue(&formula("x y Add Tanh"), &[&[n]])?,
                Rhs::Packed(&packed),
            ),
            ("unpacked", plan()?.with_adjustment(relu)?, Rhs::Tensor(&b)),
        ] {
            let name = format!("matmul {name} {m}x{k}x{n}");
            bench
                .time(&name, 2 * m * k * n, |cpu| plan.run(cpu, &a, rhs, &[&bias], &mut outputs))?;
        }
    }
    Ok(())
}

fn rows_and_columns(bench: &Bench) -> Result<()> {
    for shape in [[1, 10], [1024, 10], [100_000, 3], [512, 64], [1024, 1024], [1000, 1000]] {
        let (x, mut y) = (filled(&shape), filled(&shape));
        for (reduction, axis) in [(Reduction::Sum, 0), (Reduction::Sum, 1), (Reduction::Max, 1)] {
            let (plan, mut y) =
                (Reduce::new(reduction, F32, &shape, &[axis])?, filled(&[shape[1 - axis]]));
            let name = format!("reduce {reduction:?} {shape:?} axis {axis}");
            bench.time(&name, x.len(), |cpu| plan.run(cpu, &x, &mut y))?;
        }
        let (softmax, copy) =
            (Softmax::new(F32, &shape)?, StridedCopy::transpose(&shape, &[1, 0])?);
        bench.time(&format!("softmax {shape:?}"), x.len(), |cpu| softmax.run(cpu, &x, &mut y))?;
        bench.time(&format!("transpose {shape:?}"), x.len(), |cpu| copy.run(cpu, &x, &mut y))?;
    }
    Ok(())
}

#[inline(always)]
fn multiply_adds<S: Simd>(simd: S, rounds: usize) -> usize {
    let x = S::f32s::splat(simd, black_box(0.5));
    let mut sums = black_box([x; 12]);
    for _ in 0..rounds {
        for sum in &mut sums {
            *sum = sum.mul_add(x, x);
        }
    }
    2 * rounds * black_box(sums).len() * S::f32s::LEN
}

fn limits(bench: &Bench) -> Result<()> {
    let level = fearless_simd::Level::new();
    let peak = || fearless_simd::dispatch!(level, simd => multiply_adds(simd, 100_000));
    bench.time("limit of matmul, for each thread", peak(), |cpu| {
        cpu.for_each(cpu.threads(), |_| _ = peak());
        Ok(())
    })?;
    bench.time("limit of an empty loop", 0, |cpu| {
        cpu.for_each(cpu.threads(), |task| _ = black_box(task));
        Ok(())
    })?;
    for len in [4096, 1 << 16, 1 << 20] {
        let [x, y, mut z] = [(); 3].map(|()| filled(&[len]));
        let (x, y, z) = (x.elements::<f32>()?, y.elements::<f32>()?, z.elements_mut::<f32>()?);
        bench.time(&format!("limit of map {POLYNOMIAL:.22} {len}"), len, |cpu| {
            cpu.for_each_chunk(z, 1024, 2, |start, z| {
                fearless_simd::dispatch!(level, _simd => {
                    for ((z, x), y) in z.iter_mut().zip(&x[start..]).zip(&y[start..]) {
                        *z = (((x * 0.5 + 0.25) * x + y) * x - 1.5) * y;
                    }
                });
            });
            Ok(())
        })?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut filters: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let named = Level::available().into_iter().find(|level| filters.contains(&level.to_string()));
    let level = named.unwrap_or_else(Level::best);
    filters.retain(|filter| filter != level.name());
    let bench = Bench { filters, cpus: [1, 0].map(|threads| Cpu::new(threads).with_level(level)) };
    println!("{:?}", bench.cpus);
    [limits, elementwise, matmul, rows_and_columns].iter().try_for_each(|cases| cases(&bench))
}
