//! Random tensors, and ways to run and compare routines.

use fastrand::Rng;
use opsmith_cpu::{Cpu, Elementwise, Level, reference};
use opsmith_model::body::{Binary, Formula, Term, Unary};
use opsmith_model::{DType, Result, Tensor};

/// Lengths on both sides of each vector width.
pub const LANE_LENS: [usize; 7] = [1, 3, 8, 9, 17, 33, 67];

pub fn numbers() -> Vec<DType> {
    [DType::FLOAT, DType::INT].concat()
}

pub fn cpus() -> Vec<Cpu> {
    let cpu = Cpu::new(3);
    Level::available().into_iter().map(|level| cpu.clone().with_level(level)).collect()
}

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// A shape of short and long dimensions with at most `most` elements.
pub fn shape(rng: &mut Rng, most: usize) -> Vec<usize> {
    loop {
        let lens = (0..rng.usize(..5)).map(|_| match rng.u8(..40) {
            0 => 0,
            1..20 => rng.usize(1..6),
            20..35 => rng.usize(6..70),
            _ => rng.usize(70..most),
        });
        let shape: Vec<_> = lens.collect();
        if shape.iter().map(|&len| len.max(1)).product::<usize>() <= most {
            return shape;
        }
    }
}

/// A shape that broadcasts to `shape`.
pub fn narrowed(rng: &mut Rng, shape: &[usize]) -> Vec<usize> {
    let skipped = if rng.bool() { 0 } else { rng.usize(..=shape.len()) };
    shape[skipped..].iter().map(|&len| if rng.u8(..3) == 0 { 1 } else { len }).collect()
}

/// The index of each dimension at a row-major position.
pub fn index(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (slot, len) in index.iter_mut().zip(shape).rev() {
        (*slot, position) = (position % len, position / len);
    }
    index
}

/// The row-major position in `shape` of an index into a shape that it broadcasts to.
pub fn position(shape: &[usize], index: &[usize]) -> usize {
    let index = &index[index.len() - shape.len()..];
    shape.iter().zip(index).fold(0, |position, (len, at)| position * len + at % len)
}

pub fn unary(dtype: DType, op: Unary) -> Formula {
    let mut formula = Formula::default();
    let x = formula.push(dtype, Term::Input(0));
    formula.outputs = vec![formula.push(dtype, Term::Unary(op, x))];
    formula
}

pub fn binary(dtype: DType, op: Binary) -> Formula {
    let mut formula = Formula::default();
    let [x, y] = [0, 1].map(|input| formula.push(dtype, Term::Input(input)));
    formula.outputs = vec![formula.push(dtype, Term::Binary(op, x, y))];
    formula
}

pub fn cast(tensor: &Tensor, dtype: DType) -> Tensor {
    let mut formula = Formula::default();
    let x = formula.push(tensor.dtype(), Term::Input(0));
    formula.outputs = vec![formula.push(dtype, Term::Cast(x))];
    reference::evaluate(&formula, &[tensor], tensor.shape()).unwrap().remove(0)
}

pub fn tensor(dtype: DType, shape: &[usize], at: impl FnMut(usize) -> f64) -> Tensor {
    let exact = Tensor::from_fn(shape, at).unwrap().into_dyn();
    cast(&if dtype.is_int() { cast(&exact, DType::I64) } else { exact }, dtype)
}

/// Small whole numbers, whose sums and products are exact in any order.
pub fn whole(rng: &mut Rng, dtype: DType, shape: &[usize]) -> Tensor {
    tensor(dtype, shape, |_| rng.i8(-3..=3).into())
}

pub fn floats(tensor: &Tensor) -> Vec<f64> {
    cast(tensor, DType::F64).elements().unwrap().to_vec()
}

/// An output that is not all zeros, so that an element left unwritten shows.
pub fn dirty(dtype: DType, shape: &[usize]) -> Tensor {
    let bytes = vec![0x55; shape.iter().product::<usize>() * dtype.size()];
    Tensor::from_bytes(dtype, shape, &bytes).unwrap()
}

pub fn outputs(formula: &Formula, shape: &[usize]) -> Vec<Tensor> {
    formula.outputs.iter().map(|&reg| dirty(formula.instrs[reg].dtype, shape)).collect()
}

pub fn run(
    cpu: &Cpu,
    formula: &Formula,
    inputs: &[&Tensor],
    shape: &[usize],
) -> Result<Vec<Tensor>> {
    let shapes: Vec<_> = inputs.iter().map(|input| input.shape()).collect();
    let mut outputs = outputs(formula, shape);
    Elementwise::new(formula, &shapes, shape)?.run(cpu, inputs, &mut outputs)?;
    Ok(outputs)
}

/// Asserts equal bits, except that all NaNs are alike.
#[track_caller]
pub fn assert_same(found: &Tensor, expected: &Tensor, case: impl std::fmt::Debug) {
    if found != expected {
        assert!(found.dtype().is_float(), "{case:?}: found {found:?}, expected {expected:?}");
        for (at, (found, expected)) in floats(found).into_iter().zip(floats(expected)).enumerate() {
            let same =
                found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
            assert!(same, "{case:?}: element {at} is {found}, not {expected}");
        }
    }
}
