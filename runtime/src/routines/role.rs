//! What the kernels of some ops do, in terms that let a plan fuse them.

use crate::Sizes;
use crate::task::Task;
use opsmith_cpu::{Gather, Loop, Pipeline, Read, Reduction, Sequence, View, Work};
use opsmith_ir::ShapeContext;
use opsmith_ir::shapes::GatherAxes;
use opsmith_model::body::{Formula, Reg, Term};
use opsmith_model::rule::position;
use opsmith_model::{DType, Fact, Result, Shape};

/// What one use of an op does. Its results are those of its kernel, bit for bit.
pub(crate) enum Role {
    /// Computes each element from those of its operands, which broadcast, as a body would.
    Formula(fn(&mut Formula, &[Reg]) -> Reg),
    /// Gives, for each result, a view of the operand at this position.
    Views(usize, Box<dyn Fn(View) -> Vec<View>>),
    /// Reduces these axes of its first operand.
    Reduce(Reduction, Vec<usize>),
    /// Takes the softmax of its operand, or the logarithm of that.
    Softmax { log: bool },
    /// Picks from its first operand by its second.
    Gather(Gather),
}

/// Gives `None` for a use that the op's kernel must run, or refuse.
pub(crate) type FindRole = fn(&Use<'_>) -> Option<Role>;

/// A use of an op whose shapes are all known.
pub(crate) struct Use<'a> {
    pub cx: ShapeContext<'a>,
    pub results: &'a [Fact],
}

impl Use<'_> {
    /// The shape of an operand.
    pub fn shape(&self, operand: usize) -> Option<Sizes> {
        self.cx.operands.get(operand)?.ty.shape().sizes()
    }

    /// The shape of each result.
    pub fn result_shapes(&self) -> Option<Vec<Sizes>> {
        self.results.iter().map(|result| result.ty.shape().sizes()).collect()
    }

    /// The elements of an operand, if they are constant.
    pub fn ints(&self, operand: usize) -> Option<Vec<i64>> {
        Some(Shape(self.cx.operands.get(operand)?.ints.clone()).known()?.into_iter().collect())
    }

    /// The axes of another operand that the elements of `operand` name.
    pub fn axes(&self, operand: usize, of: usize) -> Option<Vec<usize>> {
        let rank = self.shape(of)?.len();
        self.ints(operand)?.into_iter().map(|axis| position(axis, rank).ok()).collect()
    }
}

impl Role {
    /// The only result is a view of the first operand.
    pub fn view(of: impl Fn(View) -> View + 'static) -> Option<Self> {
        Some(Self::Views(0, Box::new(move |view| vec![of(view)])))
    }

    /// The second operand names the axes.
    pub fn reduce(reduction: Reduction, op: &Use<'_>) -> Option<Self> {
        Some(Self::Reduce(reduction, op.axes(1, 0)?))
    }

    pub fn softmax(log: bool, op: &Use<'_>) -> Option<Self> {
        let is_wide = matches!(op.results[0].ty.dtype()?, DType::F32 | DType::F64);
        is_wide.then_some(Self::Softmax { log })
    }

    pub fn gather(GatherAxes { axis, batch }: GatherAxes, op: &Use<'_>) -> Option<Self> {
        Gather::new(&op.shape(0)?, &op.shape(1)?, axis, batch).ok().map(Self::Gather)
    }

    /// The loops of the op alone. They read `operands`, and write the tensors `outputs`, of which the
    /// first has `shape`.
    pub fn loops(
        &self,
        operands: &[Read],
        outputs: &[usize],
        shape: &[usize],
    ) -> Result<Vec<Loop>> {
        let first = &operands[0];
        let over_first = |work| Loop::new(work, &first.view.shape(), vec![first.clone()], outputs);
        Ok(vec![match self {
            Self::Formula(build) => {
                let mut formula = Formula::default();
                let read = |(at, read): (usize, &Read)| formula.push(read.dtype, Term::Input(at));
                let regs: Sizes = operands.iter().enumerate().map(read).collect();
                formula.outputs = vec![build(&mut formula, &regs)];
                Loop::new(Work::Map(formula), shape, operands.into(), outputs)?
            }
            Self::Views(operand, views) => {
                let whole = &operands[*operand];
                let each = views(whole.view.clone()).into_iter().zip(outputs);
                return each.map(|(view, &to)| copy(Read { view, ..*whole }, to)).collect();
            }
            Self::Reduce(reduction, axes) => {
                over_first(Work::Reduce(Loop::identity(first.dtype), *reduction, axes.clone()))?
            }
            Self::Softmax { log } => over_first(Work::Softmax { log: *log })?,
            Self::Gather(gather) => {
                Loop::new(Work::Gather(gather.clone()), shape, operands[..2].into(), outputs)?
            }
        }])
    }

    /// The task of the op alone, which takes all its operands.
    pub fn task(&self, operands: &[Fact], results: &[Fact]) -> Result<Task> {
        let read = |(tensor, (dtype, shape)): (_, (_, Sizes))| Read {
            tensor,
            dtype,
            view: View::of(&shape),
        };
        let reads: Vec<_> = operands.iter().map(known_type).enumerate().map(read).collect();
        let types: Vec<_> = results.iter().map(known_type).collect();
        let names = Vec::from_iter(0..reads.len() + types.len());
        let ((inputs, outputs), mut sequence) = (names.split_at(reads.len()), Sequence::default());
        self.loops(&reads, outputs, &types[0].1)?.into_iter().for_each(|it| sequence.push(it));
        Ok(Task::Pipeline(Pipeline::new(&sequence, inputs, outputs)?.into(), types))
    }
}

/// The loop that copies a view to a tensor.
pub(crate) fn copy(Read { tensor, dtype, view }: Read, output: usize) -> Result<Loop> {
    let view = view.squeezed();
    Loop::new(Work::Copy, &view.shape(), vec![Read { tensor, dtype, view }], &[output])
}

/// The dtype and shape of an operand or result of an op that is bound to known shapes.
pub(crate) fn known_type(Fact { ty, .. }: &Fact) -> (DType, Sizes) {
    ty.dtype().zip(ty.shape().sizes()).expect("the op is bound to tensors of known shapes")
}
