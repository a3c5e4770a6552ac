//! Times ops that this crate defines by their bodies, beside the same formulas written by hand in
//! SIMD, and eager calls on tiny tensors: `cargo xtask bench formulas`. Both sides use one thread.

use fearless_simd::{Level, dispatch, prelude::*};
use opsmith::{Cpu, Result, Runtime, Tensor, op, tf};
use std::f64::consts::{LN_2, LOG2_E};
use std::hint::black_box;
use std::time::{Duration, Instant};

op! {
    dialect demo;

    /// A weighted sum.
    Blend<T: Float>(x: T, y: T) -> (z: T) { x * 0.75 + y }

    /// A polynomial in two variables.
    Polynomial<T: Float>(x: T, y: T) -> (z: T) { (((x * 0.5 + 0.25) * x + y) * x - 1.5) * y }

    /// Scales the negative elements of `x`.
    Leak<T: Float>(x: T, y: T) -> (z: T) { if x > 0 { x } else { x * y } }

    /// The first coordinate of a direction.
    Cosine<T: Float>(x: T, y: T) -> (z: T) { x / sqrt(x * x + y * y) }

    /// Gates `x` by a smooth function of `y`.
    SwiGlu<T: Float>(x: T, y: T) -> (z: T) { x * y * sigmoid(1.5 * y) }

    /// A bell curve.
    Bell<T: Float>(x: T, y: T) -> (z: T) { y * exp(-0.5 * x * x) }
}

/// The elements in each operand: for the L2 cache, and for the L3 cache.
const LENS: [usize; 2] = [1 << 14, 1 << 20];

/// The least seconds for each function, of rounds that they take in turns.
fn race<const N: usize>(repeats: usize, mut functions: [&mut dyn FnMut(); N]) -> [f64; N] {
    let (start, mut least) = (Instant::now(), [f64::MAX; N]);
    while start.elapsed() < Duration::from_millis(100) {
        for (function, least) in functions.iter_mut().zip(&mut least) {
            let round = Instant::now();
            (0..repeats).for_each(|_| function());
            *least = least.min(round.elapsed().as_secs_f64() / repeats as f64);
        }
    }
    least
}

/// Times each formula in one dtype. `terms` of the series give `exp` the precision of that dtype.
macro_rules! formulas {
    ($T:ident, $vectors:ident, $terms:literal) => {{
        #[inline(always)]
        fn exp<S: Simd>(simd: S, x: S::$vectors) -> S::$vectors {
            let all = |value: f64| S::$vectors::splat(simd, value as $T);
            let (bits, bias) = ($T::MANTISSA_DIGITS - 1, f64::from($T::MAX_EXP - 1));
            let rounder = all(1.5 * (1u64 << bits) as f64 + bias);
            let x = x.max(all((1.0 - bias) * LN_2)).min(all(bias * LN_2));
            let biased = x.mul_add(all(LOG2_E), rounder);
            let (n, high) = (biased - rounder, 355.0 / 512.0);
            let r = n.mul_add(all(high - LN_2), n.mul_add(all(-high), x));
            const SERIES: [f64; $terms] = series();
            let mut sum = all(SERIES[$terms - 1]);
            for &coefficient in SERIES[..$terms - 1].iter().rev() {
                sum = sum.mul_add(r, all(coefficient));
            }
            sum * S::$vectors::from_bits(biased.to_bits() << bits)
        }

        macro_rules! compare {
            ($op:ident, |$simd:ident, $x:ident, $y:ident| $by_hand:expr) => {{
                #[inline(always)]
                fn by_hand<S: Simd>($simd: S, [xs, ys]: [&[$T]; 2], zs: &mut [$T]) {
                    let lanes = S::$vectors::LEN;
                    let operands = xs.chunks_exact(lanes).zip(ys.chunks_exact(lanes));
                    for ((x, y), z) in operands.zip(zs.chunks_exact_mut(lanes)) {
                        let $x = S::$vectors::from_slice($simd, x);
                        let $y = S::$vectors::from_slice($simd, y);
                        $by_hand.store_slice(z);
                    }
                }
                for len in LENS {
                    let wave = |phase: $T| Tensor::from_fn([len], |at| (at as $T + phase).sin() * 3.0);
                    let (x, y, mut z) = (wave(0.5)?, wave(2.0)?, wave(0.0)?);
                    let (eager, level) = (&mut Runtime::on(Cpu::new(1)).eager(), Level::new());
                    let [ours, theirs] = race(4 * LENS[1] / len / 2, [
                        &mut || _ = black_box(demo::$op(&x, &y).build(eager)),
                        &mut || dispatch!(level, simd => by_hand(simd, [x.data(), y.data()], z.data_mut())),
                    ]);
                    for (a, b) in demo::$op(&x, &y).build(eager)?.data().iter().zip(z.data()) {
                        assert!((a - b).abs() <= 64.0 * $T::EPSILON * b.abs(), "{a} is not {b}");
                    }
                    let (name, dtype, ratio) = (stringify!($op), stringify!($T), ours / theirs);
                    let [ours, theirs] = [ours * 1e6, theirs * 1e6];
                    println!("| {name} | {dtype} | {len} | {theirs:.1} | {ours:.1} | {ratio:.2} |");
                }
            }};
        }
        compare!(blend, |simd, x, y| x * 0.75 + y);
        compare!(polynomial, |simd, x, y| (((x * 0.5 + 0.25) * x + y) * x - 1.5) * y);
        compare!(leak, |simd, x, y| x.simd_gt(0.0).select(x, x * y));
        compare!(cosine, |simd, x, y| x / (x * x + y * y).sqrt());
        compare!(swi_glu, |simd, x, y| x * y / (exp(simd, y * -1.5) + 1.0));
        compare!(bell, |simd, x, y| y * exp(simd, x * -0.5 * x));
    }};
}

/// The coefficients of the Taylor series of `exp`.
const fn series<const N: usize>() -> [f64; N] {
    let (mut coefficients, mut at) = ([1.0; N], 1);
    while at < N {
        coefficients[at] = coefficients[at - 1] / at as f64;
        at += 1;
    }
    coefficients
}

fn eager_calls() -> Result<()> {
    let x = Tensor::from([[1f32, -2.], [3., 4.]]);
    let (row, axis, order) = (Tensor::from([1f32, 2.]), Tensor::scalar(1), Tensor::from([1, 0]));
    let eager = &mut Runtime::new().eager();
    macro_rules! time {
        ($($name:literal: $op:expr,)*) => {$(
            $op.build(eager)?;
            let [seconds] = race(1000, [&mut || _ = black_box($op.build(eager))]);
            println!("| {} | {:.0} |", $name, seconds * 1e9);
        )*};
    }
    time! {
        "Relu": tf::relu(&x),
        "AddV2": tf::add_v2(&x, &x),
        "AddV2 of a row": tf::add_v2(&x, &row),
        "SwiGlu": demo::swi_glu(&x, &x),
        "Sum": tf::sum(&x, &axis),
        "Softmax": tf::softmax(&x),
        "Transpose": tf::transpose(&x, &order),
        "MatMul": tf::mat_mul(&x, &x),
    }
    Ok(())
}

fn main() -> Result<()> {
    println!(
        "| Op | Dtype | Elements | By hand, µs | From its body, µs | Ratio |\n|---|---|--:|--:|--:|--:|"
    );
    formulas!(f32, f32s, 8);
    formulas!(f64, f64s, 14);
    println!("\n| Eager op on 2 × 2 elements | ns |\n|---|--:|");
    eager_calls()
}
