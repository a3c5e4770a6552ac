//! Reductions over any set of axes.
//!
//! Each pass combines chunks of one run of adjacent axes. A long axis takes several passes, which
//! makes its sum a tree: the error grows with the logarithm of the length, and threads can share the
//! work without changing the order of additions.

mod kernels;
mod passes;

pub(crate) use passes::Passes;

use crate::elementwise::{Code, Hoisted, Stage, lower};
use crate::operand::Input;
use crate::reference::computed_as;
use crate::simd::{Add, Greater, Lesser, Multiply, with_lane, with_wrapping};
use crate::{Cpu, Loop, Pipeline, Read, Sequence, View, Work};
use kernels::Kernel;
use opsmith_model::body::{Binary, Formula, Scalar, Term};
use opsmith_model::{DType, Error, Result, Tensor};
use passes::{Pass, Source};

/// A way to combine elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// The sum; 0 of nothing. Integers wrap.
    Sum,
    /// The product; 1 of nothing. Integers wrap.
    Product,
    /// The mean; NaN of nothing. Integers are summed in 64 bits, round towards zero, and give 0 of
    /// nothing.
    Mean,
    /// The largest, or NaN if there is one; the least value of the dtype, or -inf, of nothing.
    Max,
    /// The smallest, or NaN if there is one; the greatest value of the dtype, or inf, of nothing.
    Min,
    /// Whether every `bool` is true.
    All,
    /// Whether some `bool` is true.
    Any,
}

impl Reduction {
    /// The dtype in which elements of `dtype` are combined.
    fn widened(self, dtype: DType) -> DType {
        match self {
            Self::Mean if DType::SIGNED.contains(&dtype) => DType::I64,
            Self::Mean | Self::Product if dtype.is_int() => DType::U64,
            _ => computed_as(dtype),
        }
    }

    /// The dtype of the totals, if they are not yet the results.
    pub(crate) fn totals(self, dtype: DType) -> Option<DType> {
        Some(self.widened(dtype)).filter(|&wide| wide != dtype || self == Self::Mean)
    }

    /// The operations with which a formula can do it in `wide` itself, along rows and down columns.
    fn folds(self, wide: DType) -> Option<[Code; 2]> {
        match self {
            _ if !wide.is_float() => None,
            Self::Sum | Self::Mean => Some([Code::SumAlong, Code::SumDown]),
            Self::Max => Some([Code::MaxAlong, Code::MaxDown]),
            _ => None,
        }
    }

    fn kernel(self, dtype: DType) -> Result<Kernel> {
        use Reduction::*;
        let (logical, wide) = (matches!(self, All | Any), self.widened(dtype));
        if !(if logical { dtype == DType::Bool } else { dtype.is_float() || dtype.is_int() }) {
            return Err(Error::not_implemented(format_args!("{self:?} of {dtype}")));
        }
        Ok(match (self, wide) {
            (Sum | Mean, _) => with_wrapping!(wide, T => kernels::run::<T, Add>),
            (Product, DType::F32) => kernels::run::<f32, Multiply>,
            (Product, DType::F64) => kernels::run::<f64, Multiply>,
            (Product, _) => kernels::run::<u64, Multiply>,
            (All, _) => kernels::run::<u8, Multiply>,
            (Max | Any, _) => with_lane!(wide, T => kernels::run::<T, Greater>),
            (Min, _) => with_lane!(wide, T => kernels::run::<T, Lesser>),
        })
    }
}

/// A [`Reduction`], planned for a dtype, a shape and its axes.
pub struct Reduce(Pipeline);

impl Reduce {
    /// Plans to reduce `axes`, in any order, of a tensor of `shape`.
    pub fn new(
        reduction: Reduction,
        dtype: DType,
        shape: &[usize],
        axes: &[usize],
    ) -> Result<Self> {
        let work = Work::Reduce(Loop::identity(dtype), reduction, axes.into());
        let (input, mut sequence) =
            (Read { tensor: 0, dtype, view: View::of(shape) }, Sequence::default());
        sequence.push(Loop::new(work, shape, vec![input], &[1])?);
        Pipeline::new(&sequence, &[0], &[1]).map(Self)
    }

    /// Writes every element of `output`, whose shape may keep the reduced axes or drop them.
    pub fn run(&self, cpu: &Cpu, input: &Tensor, output: &mut Tensor) -> Result<()> {
        self.0.run(cpu, &[input], std::slice::from_mut(output))
    }
}

/// A reduction of the first output of a checked formula.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub reduction: Reduction,
    pub formula: &'a Formula,
    pub shape: &'a [usize],
    pub axes: &'a [usize],
}

impl Job<'_> {
    /// Gives the passes and, if they write to the base `totals`, the loop that finishes those.
    pub fn plan(
        &self,
        mut inputs: Vec<Input>,
        mut outputs: Vec<usize>,
        totals: usize,
        hoisted: &mut Hoisted,
    ) -> Result<(Passes, Option<Stage>)> {
        let (Self { reduction, shape, axes, .. }, mut formula) = (*self, self.formula.clone());
        let dtype = formula.instrs[formula.outputs[0]].dtype;
        let (kernel, wide) = (reduction.kernel(dtype)?, reduction.widened(dtype));
        let after = reduction.totals(dtype).map(|_| self.finish(dtype, totals, outputs[0]));
        let output = if after.is_some() { totals } else { outputs[0] };

        if wide != dtype {
            formula.outputs[0] = formula.push(wide, Term::Cast(formula.outputs[0]));
        }
        let mut formula = lower(&formula);
        hoisted.take_from(&mut formula, &mut inputs, shape)?;
        let passes = Pass::all(shape, axes);
        let (reduced, is_alone) = (formula.outputs[0], outputs.len() == 1);
        let input = match formula.nodes[reduced].term {
            Term::Input(input) if inputs[input].view.is_whole() => Some(inputs[input].base),
            _ => None,
        };
        let fold = reduction.folds(wide).and_then(|codes| passes[0].fold(codes));
        let folding = |fold| Stage::folding(formula.clone(), &inputs, shape, &outputs, fold);
        let source = if let Some(base) = input.filter(|_| is_alone) {
            Source::Stored(base)
        } else if let Some(stage) = fold.and_then(folding) {
            Source::Folded(stage.into())
        } else {
            // Elements that are stored anyway need no tile.
            let also = (1..outputs.len()).find(|&at| formula.outputs[at] == reduced);
            let stored = input.or(also.map(|at| outputs[at]));
            outputs[0] = 0;
            if stored.is_some() {
                formula.outputs.remove(0);
                outputs.remove(0);
            }
            let stage = Stage::new(formula, &inputs, shape, outputs);
            Source::Computed(stage.into(), stored.unwrap_or(0))
        };
        Ok((Passes { source, output, size: wide.size(), kernel, passes }, after))
    }

    /// The loop that turns totals into results of `dtype`.
    fn finish(&self, dtype: DType, totals: usize, output: usize) -> Stage {
        let len_where = |reduced| -> usize {
            let dims = (0..self.shape.len()).filter(|dim| self.axes.contains(dim) == reduced);
            dims.map(|dim| self.shape[dim]).product()
        };
        let (count, shape) = (len_where(true), [len_where(false)]);
        let wide = self.reduction.widened(dtype);
        let mut formula = Loop::identity(wide);
        let mut result = formula.outputs[0];
        if self.reduction == Reduction::Mean {
            let count = if dtype.is_int() { count.max(1) } else { count };
            let count = formula.push(wide, Term::Const(Scalar::Int(count as i64)));
            result = formula.push(wide, Term::Binary(Binary::Div, result, count));
        }
        formula.outputs = vec![formula.push(dtype, Term::Cast(result))];
        let totals = Input { is_split: true, ..Input::whole(totals, &shape) };
        Stage::new(lower(&formula), &[totals], &shape, [output])
    }
}
