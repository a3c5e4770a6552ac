//! The loops that a pipeline is made of, as its user describes them.

use super::sequence::gcd;
use crate::elementwise::{check, renumbered};
use crate::{Gather, Reduction, View};
use opsmith_model::body::{Formula, Instr, Term};
use opsmith_model::{DType, Error, Result, Tensor, ensure};

/// A tensor that a [`Loop`] reads.
#[derive(Clone, Debug)]
pub struct Read {
    /// Any number that names the tensor throughout a pipeline.
    pub tensor: usize,
    /// The type of its elements: a float, an integer or `bool`.
    pub dtype: DType,
    /// The elements that are read.
    pub view: View,
}

/// What a [`Loop`] does.
#[derive(Clone, Debug)]
pub enum Work {
    /// Evaluates a formula.
    Map(Formula),
    /// Evaluates a formula, and reduces its first output along some axes. Any others are stored.
    Reduce(Formula, Reduction, Vec<usize>),
    /// Takes the [`Softmax`](crate::Softmax) of the whole of its only input, of `f32` or `f64`.
    Softmax {
        /// Whether it gives the logarithm.
        log: bool,
    },
    /// Copies its only input.
    Copy,
    /// Picks from the whole of its first input, by the whole of its second.
    Gather(Gather),
}

/// One pass over some tensors.
#[derive(Clone, Debug)]
pub struct Loop {
    pub(super) work: Work,
    pub(super) shape: Vec<usize>,
    pub(super) inputs: Vec<Read>,
    /// The name, dtype and number of elements of each.
    pub(super) outputs: Vec<(usize, DType, usize)>,
}

impl Loop {
    /// Describes a loop over `shape`, which writes the tensors that `outputs` name. The views of its
    /// inputs broadcast to that shape, unless it gathers.
    pub fn new(
        work: Work,
        shape: &[usize],
        mut inputs: Vec<Read>,
        outputs: &[usize],
    ) -> Result<Self> {
        let len = Tensor::checked_len(DType::U8, shape)?;
        for Read { dtype, view, .. } in &mut inputs {
            if !Self::takes(*dtype) {
                return Err(Error::not_implemented(format_args!("a loop over {dtype}")));
            }
            if !matches!(work, Work::Gather(_)) {
                *view = view.clone().broadcast(shape)?;
            }
            view.needed()?;
        }
        let are_whole = inputs.iter().all(|input| input.view.is_whole());
        let mut results: Vec<_> = match (&work, &inputs[..]) {
            (Work::Map(formula) | Work::Reduce(formula, ..), _) => {
                let named = check(formula, inputs.len())?.into_iter().zip(&inputs);
                let mut agree = named.map(|(dtype, read)| dtype.is_none_or(|it| it == read.dtype));
                ensure!(agree.all(|agrees| agrees), "the formula reads other dtypes than it gets");
                formula.outputs.iter().map(|&reg| (formula.instrs[reg].dtype, len)).collect()
            }
            (Work::Copy, [input]) => vec![(input.dtype, len)],
            (Work::Softmax { .. }, [Read { dtype: dtype @ (DType::F32 | DType::F64), .. }])
                if are_whole && !shape.is_empty() =>
            {
                vec![(*dtype, len)]
            }
            (Work::Gather(gather), [params, _]) if are_whole => {
                vec![(params.dtype, gather.output().iter().product())]
            }
            _ => Vec::new(),
        };
        ensure!(
            !results.is_empty() && results.len() == outputs.len(),
            "the loop has the wrong inputs or outputs for {work:?}"
        );
        if let Work::Reduce(_, _, axes) = &work {
            let rank = shape.len();
            ensure!(axes.iter().all(|&axis| axis < rank), "shape {shape:?} has no axes {axes:?}");
            results[0].1 =
                (0..rank).filter(|dim| !axes.contains(dim)).map(|it| shape[it]).product();
        }
        let outputs = outputs.iter().zip(results).map(|(&name, (dtype, len))| (name, dtype, len));
        Ok(Self { outputs: outputs.collect(), work, shape: shape.into(), inputs })
    }

    /// One loop that computes the only output of `earlier` where this one reads it, and so never
    /// stores it. `None` unless both evaluate formulas, and this one has no more positions.
    pub fn inlining(&self, earlier: &Self) -> Option<Self> {
        let (Work::Map(outer), Work::Map(inner), &[(tensor, _, len)]) =
            (&self.work, &earlier.work, &earlier.outputs[..])
        else {
            return None;
        };
        let at = self.inputs.iter().position(|input| input.tensor == tensor)?;
        let is_once = (1..=len).contains(&self.len())
            && self.inputs().filter(|&input| input == tensor).count() == 1;
        let walk = is_once.then(|| self.inputs[at].view.aligned_to(&earlier.shape))??;
        let (shape, mut inputs) = (walk.shape(), Vec::new());
        for read in &earlier.inputs {
            let view = read.view.then(&walk).filter(|it| !it.transposes())?;
            inputs.push(Read { view, ..*read });
        }
        let mut formula = inner.clone();
        let (mut regs, result) = (Vec::new(), inner.outputs[0]);
        for &Instr { dtype, term } in &outer.instrs {
            regs.push(match term {
                Term::Input(input) if input == at => result,
                Term::Input(input) => {
                    let read = &self.inputs[input];
                    inputs.push(Read { view: read.view.reshaped(&shape)?, ..*read });
                    formula.push(dtype, Term::Input(inputs.len() - 1))
                }
                term => formula.push(dtype, renumbered(term, |reg| regs[reg])),
            });
        }
        formula.outputs = outer.outputs.iter().map(|&reg| regs[reg]).collect();
        Self::new(Work::Map(formula), &shape, inputs, &Vec::from_iter(self.outputs())).ok()
    }

    /// Whether a loop can read and write tensors of `dtype`.
    pub fn takes(dtype: DType) -> bool {
        dtype.is_float() || dtype.is_int() || dtype == DType::Bool
    }

    /// The formula that gives its only input.
    pub fn identity(dtype: DType) -> Formula {
        let mut formula = Formula::default();
        formula.outputs = vec![formula.push(dtype, Term::Input(0))];
        formula
    }

    /// The tensors that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|input| input.tensor)
    }

    /// The tensors that it writes.
    pub fn outputs(&self) -> impl Iterator<Item = usize> {
        self.outputs.iter().map(|output| output.0)
    }

    /// Whether each position reads only its own element of `tensor`, if any.
    pub(super) fn streams(&self, tensor: usize) -> bool {
        let is_gather = matches!(self.work, Work::Gather(_));
        self.inputs.iter().all(|it| it.tensor != tensor || (it.view.is_whole() && !is_gather))
    }

    pub(super) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of all its positions, in the widest of its dtypes.
    pub(super) fn bytes(&self) -> usize {
        let read = self.inputs.iter().filter(|it| it.view.source_len == self.len());
        let dtypes = read.map(|it| it.dtype).chain(self.outputs.iter().map(|it| it.1));
        self.len() * dtypes.map(DType::size).max().unwrap_or(0)
    }

    /// The most equal parts that it can be cut into, each of which writes that part of each output,
    /// and reads only that part of the inputs that are split. Any divisor does as well.
    pub(super) fn parts(&self, is_split: impl Fn(usize) -> bool) -> usize {
        let before = |axis: usize| self.shape[..axis].iter().product();
        let mut split = self.inputs.iter().filter(|input| is_split(input.tensor));
        let own = match &self.work {
            _ if self.len() == 0 => 1,
            Work::Map(_) => self.len(),
            Work::Reduce(_, _, axes) => {
                axes.iter().copied().filter(|&axis| self.shape[axis] > 1).min().map_or(1, before)
            }
            Work::Softmax { .. } => before(self.shape.len() - 1),
            Work::Copy => crate::copy::parts(&self.inputs[0].view),
            // An index may pick from any part.
            Work::Gather(gather) => {
                return if split.next().is_some() { 1 } else { gather.output()[0].max(1) };
            }
        };
        split.fold(own, |parts, input| gcd(parts, input.view.parts()))
    }
}
