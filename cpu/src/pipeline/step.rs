//! The loops of a pipeline, compiled.
#![allow(unsafe_code)]

use super::{Loop, Work};
use crate::elementwise::{Hoisted, Stage, lower};
use crate::gather::Indices;
use crate::operand::{Input, Part, bytes, bytes_mut};
use crate::reduce::{self, Passes};
use crate::{Cpu, Gather, Softmax, StridedCopy};
use opsmith_model::{DType, Result};

pub enum Step {
    Map(Stage),
    Reduce(Passes),
    Softmax(Box<Softmax>, Stream),
    Copy(StridedCopy, Stream),
    /// With the indices, and their dtype.
    Gather(Gather, Stream, Input, DType),
}

/// The main input and the only output of a step.
pub struct Stream {
    input: Input,
    output: usize,
    len: usize,
    /// The bytes in an element.
    size: usize,
}

/// Where the tensors of a loop are among the bases.
pub struct Bases {
    pub inputs: Vec<Input>,
    pub outputs: Vec<usize>,
    /// A split tensor that is free for a reduction's totals.
    pub totals: usize,
}

impl Step {
    /// Compiles a loop into one step or two.
    pub fn all(of: &Loop, bases: Bases, hoisted: &mut Hoisted) -> Result<Vec<Self>> {
        let (Bases { mut inputs, outputs, totals }, shape) = (bases, &of.shape[..]);
        let (_, dtype, len) = of.outputs[0];
        let stream =
            || Stream { input: inputs[0].clone(), output: outputs[0], len, size: dtype.size() };
        Ok(vec![match &of.work {
            Work::Map(formula) => {
                let mut formula = lower(formula);
                hoisted.take_from(&mut formula, &mut inputs, shape)?;
                Self::Map(Stage::new(formula, &inputs, shape, outputs))
            }
            Work::Reduce(formula, reduction, axes) => {
                let job = reduce::Job { reduction: *reduction, formula, shape, axes };
                let (passes, after) = job.plan(inputs, outputs, totals, hoisted)?;
                return Ok([Self::Reduce(passes)]
                    .into_iter()
                    .chain(after.map(Self::Map))
                    .collect());
            }
            Work::Softmax { log: false } => {
                Self::Softmax(Softmax::new(dtype, shape)?.into(), stream())
            }
            Work::Softmax { log: true } => {
                Self::Softmax(Softmax::log(dtype, shape)?.into(), stream())
            }
            Work::Copy => Self::Copy(StridedCopy::of(&inputs[0].view)?, stream()),
            Work::Gather(gather) => {
                Self::Gather(gather.clone(), stream(), inputs[1].clone(), of.inputs[1].dtype)
            }
        }])
    }

    /// The work for one position, where copying an element is 1.
    pub fn cost(&self) -> usize {
        match self {
            Self::Map(stage) => stage.cost(),
            Self::Reduce(passes) => passes.cost(),
            Self::Softmax(..) => 5,
            Self::Copy(..) | Self::Gather(..) => 2,
        }
    }

    /// Computes a part of each output.
    ///
    /// # Safety
    /// As for [`Stage::run`]. The count of parts must be one that the loop allows.
    #[inline]
    pub unsafe fn run(&self, cpu: &Cpu, bases: &[usize], part: Part) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            match self {
                Self::Map(stage) => return stage.run(cpu, bases, part),
                Self::Reduce(passes) => return passes.run(cpu, bases, part),
                Self::Softmax(softmax, stream) => {
                    let from = bytes(bases[stream.input.base], part.of(stream.len), stream.size);
                    softmax.fill(cpu, from, stream.output(bases, part));
                }
                Self::Copy(copy, stream @ Stream { input, size, .. }) => {
                    let present = input.present(part);
                    let from = bytes(bases[input.base], present.clone(), *size);
                    let to = stream.output(bases, part);
                    copy.fill_numbers(cpu, *size, (from, present.start), part, to);
                }
                Self::Gather(gather, stream @ Stream { input, size, .. }, indices, dtype) => {
                    let params = bytes(bases[input.base], input.present(part), *size);
                    let indices = bytes(bases[indices.base], indices.present(part), dtype.size());
                    let (indices, first) =
                        (Indices::of(*dtype, indices)?, part.of(gather.output()[0]).start);
                    let to = stream.output(bases, part);
                    gather.fill_bytes(cpu, (params, *size), indices, first, to)?;
                }
            }
        }
        Ok(())
    }
}

impl Stream {
    /// # Safety
    /// As for [`Step::run`].
    unsafe fn output<'a>(&self, bases: &[usize], part: Part) -> &'a mut [u8] {
        // SAFETY: the caller's promise is passed on.
        unsafe { bytes_mut(bases[self.output], part.of(self.len), self.size) }
    }
}
