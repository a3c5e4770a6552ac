//! A graph compiled for one set of fetches and shapes of feeds.
//!
//! Planning checks and infers all that it can, folds constants and fuses bodies, so that a run
//! only walks a list of prepared steps.

mod formula;
mod fuse;
mod lower;
mod pipelines;
mod products;
mod roles;
mod specialize;
mod weights;

pub(crate) use weights::Weights;

use crate::buffers::Buffers;
use crate::task::{Outputs, Task};
use crate::{Profile, Runtime, Sizes};
use opsmith_ir::{Graph, OpId, ValueId};
use opsmith_model::words::either;
use opsmith_model::{DType, Error, Fact, Result, Tensor};
use smallvec::SmallVec;
use std::time::Instant;

/// All that a plan depends on.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub feeds: SmallVec<[(ValueId, DType, Sizes); 2]>,
    pub fetches: SmallVec<[ValueId; 2]>,
    pub targets: Vec<OpId>,
}

pub(crate) struct Plan {
    pub request: Request,
    steps: Vec<Step>,
    fetched: Vec<Source>,
    /// The number of registers. The feeds are in the first ones.
    registers: usize,
}

/// Where a step finds a tensor.
#[derive(Clone)]
enum Source {
    Constant(Tensor),
    Register(usize),
}

impl Source {
    fn register(&self) -> Option<usize> {
        if let Self::Register(register) = self { Some(*register) } else { None }
    }
}

struct Step {
    /// `None` where shapes depend on the run, so that the op is checked and prepared in each.
    task: Option<Task>,
    /// The step's op. Of several, it is the last that can fail.
    op: OpId,
    /// The others that can.
    fused: Vec<OpId>,
    /// What the step's ops are: `MatMul + BiasAdd`.
    label: String,
    inputs: Vec<Source>,
    outputs: Vec<usize>,
    /// The registers that no later step reads.
    frees: Vec<usize>,
}

/// The memory of one run, which the next can reuse.
#[derive(Default)]
pub(crate) struct Workspace {
    registers: Vec<Option<Tensor>>,
    buffers: Buffers,
}

impl Plan {
    pub fn new(
        runtime: &Runtime,
        graph: &Graph,
        weights: &mut Weights,
        request: Request,
    ) -> Result<Self> {
        let needed = specialize::needed_ops(graph, &request)?;
        let planned =
            specialize::specialize(runtime, graph, &request, &needed).and_then(|mut program| {
                products::find(runtime, &mut program);
                let steps = lower::steps(runtime, weights, &program)?;
                Ok((steps, program.fetched, program.facts.len()))
            });
        match planned {
            Ok((steps, fetched, registers)) => Ok(Self { request, steps, fetched, registers }),
            // Planning stops at the first op that cannot run; the user should hear of them all.
            Err(first) => Err(Error::all(runtime.lacks(needed)).unwrap_or(first)),
        }
    }

    pub fn run(
        &self,
        runtime: &Runtime,
        graph: &Graph,
        Workspace { registers, buffers }: &mut Workspace,
        feeds: impl IntoIterator<Item = Tensor>,
        mut profile: Option<&mut Profile>,
    ) -> Result<Outputs> {
        registers.extend(feeds.into_iter().map(Some));
        registers.resize(self.registers, None);
        let ran = self.steps.iter().try_for_each(|step| {
            let start = profile.is_some().then(Instant::now);
            step.run(runtime, graph, registers, buffers)?;
            if let Some((profile, start)) = profile.as_mut().zip(start) {
                profile.record(&step.label, start.elapsed());
            }
            Ok(())
        });
        let fetched =
            ran.map(|()| self.fetched.iter().map(|it| read(it, registers).clone()).collect());
        registers
            .drain(..)
            .skip(self.request.feeds.len())
            .flatten()
            .for_each(|it| buffers.give(it));
        buffers.tick();
        fetched
    }
}

fn read<'a>(source: &'a Source, registers: &'a [Option<Tensor>]) -> &'a Tensor {
    match source {
        Source::Constant(tensor) => tensor,
        Source::Register(register) => {
            registers[*register].as_ref().expect("an earlier step wrote it")
        }
    }
}

impl Step {
    fn run(
        &self,
        runtime: &Runtime,
        graph: &Graph,
        registers: &mut [Option<Tensor>],
        buffers: &mut Buffers,
    ) -> Result<()> {
        let inputs: SmallVec<[_; 8]> = self.inputs.iter().map(|it| read(it, registers)).collect();
        let outputs = match &self.task {
            Some(task) => task.run(runtime.cpu(), &inputs, buffers),
            None => self
                .prepare(runtime, graph, &inputs)
                .and_then(|it| it.run(runtime.cpu(), &inputs, buffers)),
        };
        drop(inputs);
        let outputs = outputs.map_err(|error| error.within(self.place(graph)))?;
        for (&register, output) in self.outputs.iter().zip(outputs) {
            registers[register] = Some(output);
        }
        // A tensor that is still shared is a feed, a constant, or has a view that gives it back.
        let freed = self.frees.iter().filter_map(|&register| registers[register].take());
        freed.filter(Tensor::is_unique).for_each(|tensor| buffers.give(tensor));
        Ok(())
    }

    /// What messages call the step.
    fn place(&self, graph: &Graph) -> String {
        let ops = self.fused.iter().chain([&self.op]).filter_map(|&op| graph.op(op).ok());
        format!("node {}", either(ops.map(|op| format!("`{}`", op.name()))))
    }

    fn prepare(&self, runtime: &Runtime, graph: &Graph, inputs: &[&Tensor]) -> Result<Task> {
        let op = graph.op(self.op)?;
        let operands: SmallVec<[_; 3]> = inputs.iter().map(|&input| Fact::of(input)).collect();
        Task::new(runtime, op.definition()?, op.rebind(&operands)?, &operands)
    }
}
