//! Whole steps that larger kernels are put together from.

use crate::{Cpu, Sizes};
use opsmith_cpu::{
    Elementwise, Loop, Pipeline, Read, Reduce, Reduction, Sequence, StridedCopy, View, Work,
};
use opsmith_model::body::{Formula, Reg, Term};
use opsmith_model::{DType, Result, Tensor};
use smallvec::SmallVec;

/// Fills `output` with the formula that `build` makes of the `inputs`, which broadcast to it.
pub(crate) fn evaluate(
    cpu: &Cpu,
    inputs: &[&Tensor],
    output: &mut Tensor,
    build: impl FnOnce(&mut Formula, &[Reg]) -> Reg,
) -> Result<()> {
    let mut formula = Formula::default();
    let read = |(at, input): (usize, &&Tensor)| formula.push(input.dtype(), Term::Input(at));
    let regs: Sizes = inputs.iter().enumerate().map(read).collect();
    let result = build(&mut formula, &regs);
    formula.outputs = vec![formula.push(output.dtype(), Term::Cast(result))];
    let shapes: SmallVec<[_; 4]> = inputs.iter().map(|input| input.shape()).collect();
    Elementwise::new(&formula, &shapes, output.shape())?.run(
        cpu,
        inputs,
        std::slice::from_mut(output),
    )
}

/// The sum of the `dtype` terms that `build` makes of each element of `input`.
pub(crate) fn sum_of(
    cpu: &Cpu,
    input: &Tensor,
    dtype: DType,
    build: impl FnOnce(&mut Formula, Reg) -> Reg,
) -> Result<Tensor> {
    let (mut formula, shape) = (Loop::identity(input.dtype()), [input.len()]);
    formula.outputs = vec![build(&mut formula, 0)];
    let read = Read { tensor: 0, dtype: input.dtype(), view: View::of(&shape) };
    let (mut sequence, mut total) = (Sequence::default(), Tensor::zeros(dtype, &[])?);
    sequence.push(Loop::new(
        Work::Reduce(formula, Reduction::Sum, vec![0]),
        &shape,
        vec![read],
        &[1],
    )?);
    Pipeline::new(&sequence, &[0], &[1])?.run(cpu, &[input], std::slice::from_mut(&mut total))?;
    Ok(total)
}

pub(crate) fn cast(cpu: &Cpu, input: &Tensor, dtype: DType) -> Result<Tensor> {
    if input.dtype() == dtype {
        return Ok(input.clone());
    }
    let mut output = Tensor::zeros(dtype, input.shape())?;
    evaluate(cpu, &[input], &mut output, |_, regs| regs[0]).map(|()| output)
}

pub(crate) fn broadcast(cpu: &Cpu, input: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let mut output = Tensor::zeros(input.dtype(), shape)?;
    StridedCopy::broadcast(input.shape(), shape)?.run(cpu, input, &mut output).map(|()| output)
}

/// Reads `input` as a tensor of `shape`, and writes its axes to `output` in this `order`.
pub(crate) fn rearrange(
    cpu: &Cpu,
    input: &Tensor,
    shape: &[usize],
    order: &[usize],
    output: &mut Tensor,
) -> Result<()> {
    StridedCopy::transpose(shape, order)?.run(cpu, input, output)
}

/// Reduces all axes but one, or all if there is none.
pub(crate) fn reduce_around(
    cpu: &Cpu,
    reduction: Reduction,
    input: &Tensor,
    kept: Option<usize>,
) -> Result<Tensor> {
    let axes: Sizes = (0..input.shape().len()).filter(|&axis| Some(axis) != kept).collect();
    let mut output = Tensor::zeros(input.dtype(), kept.map(|axis| input.shape()[axis]).as_slice())?;
    Reduce::new(reduction, input.dtype(), input.shape(), &axes)?.run(cpu, input, &mut output)?;
    Ok(output)
}
