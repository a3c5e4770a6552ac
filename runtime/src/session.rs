//! Running a graph with feeds and fetches.

mod profile;

pub use profile::Profile;

use crate::Runtime;
use crate::plan::{Plan, Request, Weights, Workspace};
use opsmith_ir::{Graph, OpId, Operand, OperandList, TypeList, Value, ValueId};
use opsmith_model::{Element, Result, Tensor};
use smallvec::SmallVec;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How many plans a session remembers; each is for one set of fetches and shapes of feeds.
const MAX_PLANS: usize = 32;

/// A graph that is ready to run. Any number of threads may run it at once.
pub struct Session {
    runtime: Runtime,
    graph: Graph,
    /// The most recently used one is first.
    plans: Mutex<Vec<Arc<Plan>>>,
    weights: Mutex<Weights>,
    workspaces: Mutex<Vec<Workspace>>,
}

impl Session {
    pub(crate) fn new(runtime: Runtime, graph: Graph) -> Self {
        let (plans, weights, workspaces) = Default::default();
        Self { runtime, graph, plans, weights, workspaces }
    }

    /// The graph, to look values up by name.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Starts a run with no feeds.
    pub fn run(&self) -> Run<'_> {
        Run { session: self, request: Request::default(), feeds: SmallVec::new(), profile: None }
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
        let plan =
            Arc::new(Plan::new(&self.runtime, &self.graph, &mut lock(&self.weights), request)?);
        let mut plans = lock(&self.plans);
        plans.truncate(MAX_PLANS - 1);
        plans.insert(0, Arc::clone(&plan));
        Ok(plan)
    }
}

/// A kernel that panics leaves these caches whole, so the session stays usable.
fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One run of a [`Session`], while its feeds are gathered.
#[must_use = "nothing runs until something is fetched"]
pub struct Run<'a> {
    session: &'a Session,
    request: Request,
    feeds: SmallVec<[Tensor; 2]>,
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
        let Session { runtime, graph, workspaces, .. } = self.session;
        let plan = self.session.plan(self.request)?;
        let mut workspace = lock(workspaces).pop().unwrap_or_default();
        let fetched = plan.run(runtime, graph, &mut workspace, self.feeds, self.profile);
        lock(workspaces).push(workspace);
        Ok(L::assume::<Tensor>(fetched?.into_iter()))
    }
}
