//! Measures what the hardware allows a number of threads, and prints it as JSON: the `f32` `flops` in
//! a second, and the `bytes` that are read or copied in a second, by the size of the working set.

use fearless_simd::{Level, dispatch, prelude::*};
use opsmith_cpu::Cpu;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Enough independent sums to hide the latency of a multiply-add, in 16 registers.
const CHAINS: usize = 12;
const STEPS: usize = 1 << 18;

fn main() {
    let cpu = Cpu::new(std::env::args().nth(1).and_then(|it| it.parse().ok()).unwrap_or(0));
    let (level, threads) = (Level::new(), cpu.threads());
    let flops = threads * dispatch!(level, simd => multiply_add(simd));
    let seconds = least_seconds(&cpu, |_| _ = dispatch!(level, simd => multiply_add(simd)));

    let rates = (14..=27).map(|power| {
        let (bytes, passes) = (1usize << power, (1usize << 24 >> power).max(1));
        let len = bytes / size_of::<f32>() / threads;
        let shares: Vec<_> = (0..threads).map(|_| Mutex::new(vec![1f32; len + 16])).collect();
        let time = |pass: &(dyn Fn(&mut [f32]) + Sync)| {
            least_seconds(&cpu, |thread| {
                let mut share = shares[thread].lock().expect("no pass panics");
                let aligned = share.as_ptr().align_offset(64);
                (0..passes).for_each(|_| pass(black_box(&mut share[aligned..][..len])));
            })
        };
        let reading = time(&|share| dispatch!(level, simd => read(simd, share)));
        let copying = time(&|share| share.copy_within(..len / 2, len / 2));
        format!("[{bytes}, {:e}]", (bytes * passes) as f64 / reading.min(copying))
    });
    let rates = Vec::from_iter(rates).join(", ");
    println!(r#"{{"flops": {:e}, "bytes": [{rates}]}}"#, flops as f64 / seconds);
}

/// The least time in which each thread does `work` once.
fn least_seconds(cpu: &Cpu, work: impl Fn(usize) + Sync) -> f64 {
    let (start, mut least) = (Instant::now(), Duration::MAX);
    while start.elapsed() < Duration::from_millis(50) {
        let round = Instant::now();
        cpu.for_each(cpu.threads(), &work);
        least = least.min(round.elapsed());
    }
    least.as_secs_f64()
}

/// Returns the number of operations.
#[inline(always)]
fn multiply_add<S: Simd>(simd: S) -> usize {
    let half = S::f32s::splat(simd, black_box(0.5));
    let mut sums = black_box([half; CHAINS]);
    for _ in 0..STEPS {
        for sum in &mut sums {
            *sum = half.mul_add(half, *sum);
        }
    }
    black_box(sums);
    2 * STEPS * CHAINS * S::f32s::LEN
}

#[inline(always)]
fn read<S: Simd>(simd: S, values: &[f32]) {
    let mut sums = [S::f32s::splat(simd, 0.0); 8];
    for group in values.chunks_exact(sums.len() * S::f32s::LEN) {
        for (sum, vector) in sums.iter_mut().zip(group.chunks_exact(S::f32s::LEN)) {
            *sum += S::f32s::from_slice(simd, vector);
        }
    }
    black_box(sums);
}
