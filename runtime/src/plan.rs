//! A graph compiled for one set of fetches and shapes of feeds.
//!
//! Planning inlines calls, checks and infers all that it can, folds constants and fuses bodies, so
//! that a run only walks lists of prepared steps. Each list is a stage: a part of the program whose
//! shapes are all known. Branches, loop bodies and what follows a result of unknown shape are planned
//! when a run first gets there with those shapes.

mod batches;
mod fixed;
mod formula;
mod fuse;
mod lifetimes;
mod listing;
mod lower;
mod machine;
mod needed;
mod pipelines;
mod products;
mod repeats;
mod roles;
mod routine;
mod scalars;
mod specialize;
mod stage;
mod weights;

pub(crate) use batches::ByImage;
pub(crate) use machine::Workspace;
pub(crate) use needed::{callees, with_callees};
pub(crate) use weights::Weights;

use crate::actions::Limits;
use crate::task::{Outputs, Task};
use crate::{Profile, Runtime, Sizes};
use listing::Library;
use machine::Machine;
use opsmith_ir::{Block, Graph, Op, OpId, ValueId};
use opsmith_model::words::either;
use opsmith_model::{DType, Error, Fact, Result, Shape, Tensor, Type};
use routine::Routine;
use smallvec::SmallVec;
use stage::{Stage, Stages};
use std::sync::{Arc, Mutex};

/// All that a plan depends on.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Request {
    pub feeds: SmallVec<[(ValueId, DType, Sizes); 2]>,
    pub fetches: SmallVec<[ValueId; 2]>,
    pub targets: Vec<OpId>,
    /// A function to run in the place of the top level. The feeds are its arguments.
    pub function: Option<OpId>,
}

/// A graph, and what all its plans share.
pub(crate) struct Planner {
    runtime: Runtime,
    pub graph: Graph,
    /// The graph as it was given, if functions for its composite ops have been added.
    pub given: Option<Graph>,
    library: Library,
    weights: Mutex<Weights>,
}

pub(crate) struct Plan {
    pub request: Request,
    first: Stage,
    later: Stages,
}

/// Where a step finds a tensor.
#[derive(Clone)]
enum Source {
    Constant(Tensor),
    Register(usize),
}

impl Source {
    /// What is known of it, given that for each register.
    fn fact(&self, registers: &[Fact]) -> Fact {
        match self {
            Self::Constant(tensor) => Fact::of(tensor),
            Self::Register(register) => registers[*register].clone(),
        }
    }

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
    /// The position of an input among those, whose memory the output can take.
    reused: Option<usize>,
    /// Whether the memory of its outputs is free again within a few steps.
    is_brief: bool,
}

impl Planner {
    pub fn new(runtime: Runtime, graph: Graph) -> Self {
        fixed::initialize_variables(&runtime, &graph);
        let (graph, given, composites) = match runtime.outline(&graph) {
            Some((extended, composites)) => (extended, Some(graph), composites),
            None => (graph, None, Default::default()),
        };
        Self { runtime, graph, given, library: Library::new(composites), weights: Mutex::default() }
    }

    pub fn plan(&self, request: Request) -> Result<Plan> {
        listing::check_feeds(&self.graph, &request)?;
        let function = request.function.map(|it| self.graph.op(it)).transpose()?.and_then(Op::body);
        let needed = match function {
            Some(body) => needed::of_function(body),
            None => needed::of_request(&self.graph, &request)?,
        };
        // Planning stops at the first op that cannot run; the user should hear of them all.
        let lacks = |ops: Vec<Op<'_>>| Error::all(self.runtime.lacks(ops));
        let first = self.first_stage(&request, function, &needed);
        let first = first.map_err(|error| lacks(needed).unwrap_or(error))?;
        match lacks(first.unplanned(&self.graph)?) {
            Some(lacks) => Err(lacks),
            None => Ok(Plan { request, first, later: Stages::default() }),
        }
    }

    fn first_stage(
        &self,
        request: &Request,
        function: Option<Block<'_>>,
        ops: &[Op<'_>],
    ) -> Result<Stage> {
        let listing = match function {
            Some(body) => self.library.function(body)?,
            None => self.library.request(request, ops.into())?.into(),
        };
        let feeds = request.feeds.iter().map(|(_, dtype, shape)| unread(*dtype, shape));
        Stage::new(self, Arc::new(Routine::plain(listing)), feeds.collect())
    }

    pub fn run(
        &self,
        plan: &Plan,
        workspace: &mut Workspace,
        feeds: impl IntoIterator<Item = Tensor>,
        (limits, profile): (Limits, Option<&mut Profile>),
    ) -> Result<Outputs> {
        Machine { planner: self, stages: &plan.later, workspace, limits, profile }
            .run(&plan.first, feeds)
    }
}

/// What a plan knows of a tensor that each run gives anew.
fn unread(dtype: DType, shape: &[usize]) -> Fact {
    Type::Tensor(dtype, Shape::of(shape)).into()
}

impl Step {
    /// What messages call the step.
    fn place(&self, graph: &Graph) -> String {
        let ops = self.fused.iter().chain([&self.op]).filter_map(|&op| graph.op(op).ok());
        let name = |op: Op<'_>| match op.holder().and_then(Op::symbol) {
            Some(function) => format!("`{}` of `@{function}`", op.name()),
            None => format!("`{}`", op.name()),
        };
        format!("node {}", either(ops.map(name)))
    }
}
