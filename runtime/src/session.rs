//! Running a graph with feeds and fetches.

mod lowering;
mod profile;

pub use profile::Profile;

use crate::Runtime;
use crate::actions::Limits;
use crate::plan::{Plan, Planner, Request, Workspace};
use crate::task::Outputs;
use lowering::Original;
use opsmith_ir::{Graph, OpId, Operand, OperandList, TypeList, Value, ValueId};
use opsmith_model::words::count;
use opsmith_model::{Element, Result, Tensor, bail, ensure};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How many plans a session remembers; each is for one set of fetches and shapes of feeds.
const MAX_PLANS: usize = 32;

/// A graph that is ready to run, with its variables and queues. Any number of threads may run it at once.
pub struct Session {
    planner: Planner,
    original: Original,
    /// The most recently used one is first.
    plans: Mutex<Vec<Arc<Plan>>>,
    workspaces: Mutex<Vec<Workspace>>,
}

impl Session {
    pub(crate) fn new(runtime: Runtime, graph: Graph) -> Self {
        let (plans, workspaces) = Default::default();
        let (graph, original) = Original::lower(graph);
        Self { planner: Planner::new(runtime, graph), original, plans, workspaces }
    }

    /// The graph, to look values up by name. Its islands and regions have been lowered.
    pub fn graph(&self) -> &Graph {
        self.planner.given.as_ref().unwrap_or(&self.planner.graph)
    }

    /// Starts a run with no feeds.
    pub fn run(&self) -> Run<'_> {
        let (request, feeds, limits) = Default::default();
        Run { session: self, request, feeds, limits, profile: None }
    }

    /// Starts a run with one feed.
    pub fn feed<T: Element>(&self, value: Value<T>, tensor: impl Operand<T, Tensor>) -> Run<'_> {
        self.run().feed(value, tensor)
    }

    fn plan(&self, request: Request) -> Result<Arc<Plan>> {
        let mut plans = lock(&self.plans);
        if let Some(found) = plans.iter().position(|plan| plan.request == request) {
            plans[..=found].rotate_right(1);
            return Ok(Arc::clone(&plans[0]));
        }
        // Runs that have a plan need not wait for this one.
        drop(plans);
        let plan = Arc::new(self.planner.plan(request)?);
        let mut plans = lock(&self.plans);
        plans.truncate(MAX_PLANS - 1);
        plans.insert(0, Arc::clone(&plan));
        Ok(plan)
    }
}

/// A kernel that panics leaves these caches whole, so the session stays usable.
pub(crate) fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One run of a [`Session`], while its feeds are gathered.
#[must_use = "nothing runs until something is fetched"]
pub struct Run<'a> {
    session: &'a Session,
    request: Request,
    feeds: SmallVec<[Tensor; 2]>,
    limits: Limits,
    profile: Option<&'a mut Profile>,
}

impl<'a> Run<'a> {
    /// Puts a tensor in the place of a value: a placeholder, or any other.
    pub fn feed<T: Element>(mut self, value: Value<T>, tensor: impl Operand<T, Tensor>) -> Self {
        let tensor = tensor.into_handle();
        self.request.feeds.push((value.id(), tensor.dtype(), tensor.shape().into()));
        self.feeds.push(tensor);
        self
    }

    /// Runs an op too, although nothing that is fetched needs it.
    pub fn target(mut self, op: OpId) -> Self {
        self.request.targets.push(op);
        self
    }

    /// Ends the run with [`ErrorKind::TimedOut`](opsmith_model::ErrorKind::TimedOut) if it is still
    /// going this long from now. That stops waits and loops, but lets a kernel finish.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.within(Limits { deadline: Instant::now().checked_add(timeout), depth: 0 })
    }

    pub(crate) fn within(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Adds the time of each step to `profile`.
    pub fn profile(self, profile: &'a mut Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Runs the ops that `value` needs, and gives its tensor.
    pub fn fetch<T: Element>(self, value: Value<T>) -> Result<Tensor<T>> {
        self.fetch_all((value,)).map(|(tensor,)| tensor)
    }

    /// Like [`Run::fetch`], for a tuple of values or a slice of `Dyn` ones.
    pub fn fetch_all<L: TypeList>(
        mut self,
        values: impl OperandList<L, ValueId>,
    ) -> Result<L::Of<Tensor>> {
        self.request.fetches.extend(values.into_handles());
        Ok(L::assume::<Tensor>(self.outputs()?.into_iter()))
    }

    /// Runs the targets, and fetches nothing.
    pub fn finish(self) -> Result<()> {
        self.outputs().map(drop)
    }

    /// Runs one of the graph's functions, such as the `main` of an MLIR file, and gives its results.
    pub fn call<L>(
        mut self,
        function: &str,
        arguments: impl OperandList<L, Tensor>,
    ) -> Result<Vec<Tensor>> {
        ensure!(self.request == Request::default(), "a call takes no feeds or targets");
        let op = self.session.graph().function_named(function)?;
        let Some(body) = op.body() else { bail!("{op} has no body") };
        let arguments: Vec<_> = arguments.into_handles().into_iter().collect();
        let (found, wanted) = (arguments.len(), body.arguments().len());
        ensure!(found == wanted, "{op} takes {}, not {found}", count(wanted, "argument"));
        self.request.function = Some(op.id());
        let feeds = body.arguments().iter().zip(arguments);
        feeds
            .fold(self, |run, (&value, tensor)| run.feed(value, tensor))
            .outputs()
            .map(Outputs::into_vec)
    }

    fn outputs(self) -> Result<Outputs> {
        let Session { planner, original, workspaces, .. } = self.session;
        let plan = self.session.plan(original.translate(self.request, &planner.graph)?)?;
        let mut workspace = lock(workspaces).pop().unwrap_or_default();
        let outputs = planner.run(&plan, &mut workspace, self.feeds, (self.limits, self.profile));
        lock(workspaces).push(workspace);
        outputs
    }
}
