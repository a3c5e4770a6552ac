//! Random numbers, drawn as TensorFlow draws them so that equal seeds give equal values.
//!
//! The generator is Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each block of four words
//! is a function of its position alone, so threads can fill parts of a tensor in any order.

use crate::Cpu;
use opsmith_model::{DType, Native, Result, Tensor, bail, bf16, ensure, f16};
use std::f64::consts::TAU;

/// A stream of blocks.
#[derive(Clone, Copy)]
pub(crate) struct Philox {
    pub key: u64,
    pub counter: u128,
}

#[derive(Clone, Copy)]
pub(crate) enum Distribution<'a> {
    /// Floats from 0 up to 1, or integers of the dtype's whole range.
    Uniform,
    /// Integers from one scalar up to another.
    Between(&'a Tensor, &'a Tensor),
    Normal,
    /// The normal numbers that are nearer to 0 than 2.
    TruncatedNormal,
}

impl Philox {
    /// The number that stands for this algorithm in an `alg` operand.
    pub const ALGORITHM: i32 = 1;
    const ANY_ALGORITHM: i32 = 3;

    /// The stream of a stateful op.
    pub fn new(seed: u64, seed2: u64) -> Self {
        Self { key: seed, counter: u128::from(seed2) << 64 }
    }

    /// The stream of a stateless op, for a `seed` of two integers.
    pub fn of_seed(seed: &Tensor) -> Result<Self> {
        let [low, high] = [0, 1].map(|at| match seed.elements::<u64>() {
            Ok(words) => Ok(u128::from(words[at])),
            Err(_) => seed.to_ints().map(|ints| u128::from(ints[at] as u64)),
        });
        let mixer = Self { key: 0x0246_1e29_3ec8_f720, counter: low? | high? << 64 };
        let [key, seed2] = pairs(mixer.block(0));
        Ok(Self::new(key, seed2))
    }

    /// The stream that the operands of a `V2` op stand for.
    pub fn of_parts(key: &Tensor<u64>, counter: &Tensor<u64>, alg: &Tensor<i32>) -> Result<Self> {
        let is_philox = matches!(alg.data(), [Self::ALGORITHM | Self::ANY_ALGORITHM]);
        ensure!(is_philox, "`alg` is {alg}, but only Philox (1, or 3 for any) runs");
        let (&[key], &[low, high, ..]) = (key.data(), counter.data()) else {
            bail!("`counter` must have at least 2 elements")
        };
        Ok(Self { key, counter: u128::from(low) | u128::from(high) << 64 })
    }

    /// Writes the `key` and `counter` that [`Philox::of_parts`] reads.
    pub fn write_parts(self, key: &mut [u64], counter: &mut [u64]) {
        key.fill(self.key);
        counter.copy_from_slice(&[self.counter as u64, (self.counter >> 64) as u64]);
    }

    /// The stream as it is, after which it moves past all that `len` numbers can take.
    pub fn reserve(&mut self, len: usize) -> Self {
        let reserved = *self;
        self.counter = self.counter.wrapping_add(len as u128 * 256);
        reserved
    }

    #[inline]
    fn block(self, position: usize) -> [u32; 4] {
        let counter = self.counter.wrapping_add(position as u128);
        let [mut a, mut b, mut c, mut d] = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
        let (mut low, mut high) = (self.key as u32, (self.key >> 32) as u32);
        for _ in 0..10 {
            let (x, y) = (u64::from(a) * 0xD251_1F53, u64::from(c) * 0xCD9E_8D57);
            [a, b, c, d] =
                [(y >> 32) as u32 ^ b ^ low, y as u32, (x >> 32) as u32 ^ d ^ high, x as u32];
            (low, high) = (low.wrapping_add(0x9E37_79B9), high.wrapping_add(0xBB67_AE85));
        }
        [a, b, c, d]
    }

    /// Writes every element of `output`.
    pub fn fill(self, cpu: &Cpu, distribution: Distribution, output: &mut Tensor) -> Result<()> {
        use Distribution::{Between, Normal, TruncatedNormal, Uniform};
        let block = |group| self.block(group);
        let singles = |group| match distribution {
            TruncatedNormal => self.truncated(group, normal_singles),
            _ => normal_singles(block(group)),
        };
        match (distribution, output.dtype()) {
            (Uniform, DType::F16) => groups(cpu, output, |at| {
                block(at).map(|word| f16::from_f32((word & 0x3ff) as f32 / 1024.))
            }),
            (Uniform, DType::BF16) => groups(cpu, output, |at| {
                block(at).map(|word| bf16::from_f32((word & 0x7f) as f32 / 128.))
            }),
            (Uniform, DType::F32) => groups(cpu, output, |at| block(at).map(single)),
            (Uniform, DType::F64) => groups(cpu, output, |at| doubles(block(at))),
            (Uniform, _) => self.fill_ints(cpu, output, |bits| bits),
            (Between(..), _) if output.is_empty() => Ok(()),
            (Between(least, end), _) => {
                let (least, end) = (integer(least)?, integer(end)?);
                ensure!(least < end, "`minval` is {least}, but must be below `maxval`, {end}");
                let range = (end - least) as u64;
                self.fill_ints(cpu, output, |bits| (least as u64).wrapping_add(bits % range))
            }
            (_, DType::F16) => groups(cpu, output, |at| singles(at).map(f16::from_f32)),
            (_, DType::BF16) => groups(cpu, output, |at| singles(at).map(bf16::from_f32)),
            (_, DType::F32) => groups(cpu, output, singles),
            (Normal, _) => groups(cpu, output, |at| normal_doubles(block(at))),
            (TruncatedNormal, _) => groups(cpu, output, |at| self.truncated(at, normal_doubles)),
        }
    }

    /// `map` makes an element's bits of as many random ones.
    fn fill_ints(
        self,
        cpu: &Cpu,
        output: &mut Tensor,
        map: impl Fn(u64) -> u64 + Sync,
    ) -> Result<()> {
        let narrow = |group| self.block(group).map(|word| map(word.into()) as u32);
        let wide = |group| pairs(self.block(group)).map(&map);
        match output.dtype() {
            DType::I32 => groups(cpu, output, |at| narrow(at).map(|bits| bits as i32)),
            DType::U32 => groups(cpu, output, narrow),
            DType::I64 => groups(cpu, output, |at| wide(at).map(|bits| bits as i64)),
            _ => groups(cpu, output, wide),
        }
    }

    /// Each group draws from a part of the stream that is far longer than it is likely to need.
    fn truncated<T: Copy + Default + Into<f64>, const N: usize>(
        self,
        group: usize,
        normal: impl Fn([u32; 4]) -> [T; N],
    ) -> [T; N] {
        let drawn = (group * 64 * N..).flat_map(|position| normal(self.block(position)));
        let mut kept = drawn.filter(|&number| number.into().abs() < 2.);
        std::array::from_fn(|_| kept.next().unwrap_or_default())
    }
}

fn groups<T: Native + Copy, const N: usize>(
    cpu: &Cpu,
    output: &mut Tensor,
    draw: impl Fn(usize) -> [T; N] + Sync,
) -> Result<()> {
    cpu.for_each_chunk(output.elements_mut::<T>()?, N, 32, |start, chunk| {
        let (whole, rest) = chunk.as_chunks_mut::<N>();
        whole.iter_mut().zip(start / N..).for_each(|(slots, group)| *slots = draw(group));
        if !rest.is_empty() {
            rest.copy_from_slice(&draw(start / N + whole.len())[..rest.len()]);
        }
    });
    Ok(())
}

fn integer(scalar: &Tensor) -> Result<i128> {
    ensure!(scalar.shape().is_empty(), "`minval` and `maxval` must be scalars");
    match scalar.elements::<u64>() {
        Ok(elements) => Ok(elements[0].into()),
        Err(_) => Ok(scalar.to_ints()?[0].into()),
    }
}

fn pairs([a, b, c, d]: [u32; 4]) -> [u64; 2] {
    [(a, b), (c, d)].map(|(low, high)| u64::from(low) | u64::from(high) << 32)
}

/// The low bits as the fraction of a number from 0 up to 1.
fn single(word: u32) -> f32 {
    f32::from_bits(1f32.to_bits() | word & 0x7f_ffff) - 1.
}

fn doubles(block: [u32; 4]) -> [f64; 2] {
    pairs(block).map(|bits| f64::from_bits(1f64.to_bits() | bits.rotate_left(32) << 12 >> 12) - 1.)
}

/// By the Box-Muller transform.
fn normal_singles([a, b, c, d]: [u32; 4]) -> [f32; 4] {
    let [[a, b], [c, d]] = [(a, b), (c, d)].map(|(size, turn)| {
        let radius = (-2. * single(size).max(1e-7).ln()).sqrt();
        let (sin, cos) = ((TAU * f64::from(single(turn))) as f32).sin_cos();
        [radius * sin, radius * cos]
    });
    [a, b, c, d]
}

fn normal_doubles(block: [u32; 4]) -> [f64; 2] {
    let [size, turn] = doubles(block);
    let (radius, (sin, cos)) = ((-2. * size.max(1e-7).ln()).sqrt(), (TAU * turn).sin_cos());
    [radius * sin, radius * cos]
}
