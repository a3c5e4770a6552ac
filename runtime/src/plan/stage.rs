//! A routine compiled for the shapes of its inputs, as far as those decide all other shapes.

use super::machine::Counted;
use super::routine::{Opaque, Routine};
use super::scalars::Scalars;
use super::specialize::{Node, Program, specialize};
use super::{Planner, Source, Step, batches, lower, products, unread};
use crate::Sizes;
use crate::session::lock;
use opsmith_ir::{Graph, Op};
use opsmith_model::{Fact, Result, Tensor};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

/// How many later stages a plan remembers.
const MAX_REMEMBERED: usize = 1024;

pub(super) struct Stage {
    pub routine: Arc<Routine>,
    /// The shapes of the inputs, which are in the first registers.
    shapes: Vec<Sizes>,
    /// In the round of a loop, the steps that give the same in every round.
    pub hoisted: Vec<Work>,
    /// In the round of a loop, the formulas of single numbers. They run before the other steps.
    pub scalars: Option<Scalars>,
    pub steps: Vec<Work>,
    /// In the round of a loop, whether many can run at once.
    pub counted: Option<Counted>,
    /// The routine's results, or the inputs of `rest`, each with whether it may leave its register.
    pub outputs: Vec<(Source, bool)>,
    /// In the round of a loop, the registers that the results go to. The last result is the
    /// condition, unless `scalars` has that.
    pub replaced: Vec<usize>,
    pub registers: usize,
    pub rest: Option<Arc<Routine>>,
}

/// A step, and how it runs if it has no task.
pub(super) struct Work {
    pub step: Step,
    pub opaque: Option<Opaque>,
}

impl Stage {
    pub fn new(planner: &Planner, routine: Arc<Routine>, inputs: Vec<Fact>) -> Result<Self> {
        let shapes = inputs.iter().filter_map(|input| input.ty.shape().sizes()).collect();
        let (mut program, rest) = specialize(planner, &routine, inputs)?;
        let (mut hoisted, mut scalars) = (Vec::new(), None);
        // The next round reads the invariant inputs again, so no step may free them.
        let invariants = routine.invariants().enumerate().filter(|it| routine.is_repeated && it.1);
        let mut kept: Vec<_> = invariants.map(|it| Source::Register(it.0)).collect();
        let mut replaced: Vec<_> = routine.changing().filter(|_| routine.is_repeated).collect();
        if routine.is_repeated && planner.runtime.optimizes() {
            let invariant = hoist(&routine, &mut program);
            kept.clone_from(&invariant.fetched);
            hoisted = compile(planner, invariant)?.0;
            scalars = Scalars::take(&planner.runtime, &mut program, &mut replaced, rest.is_none());
        }
        let results = program.fetched.len();
        program.fetched.extend(kept);
        let (steps, Program { facts, fetched, .. }) = compile(planner, program)?;
        let mut is_read_later = vec![false; facts.len()];
        let last_uses = fetched.into_iter().rev().map(|source| {
            let is_last = |at: usize| !std::mem::replace(&mut is_read_later[at], true);
            let is_last = source.register().is_some_and(is_last);
            (source, is_last)
        });
        let mut outputs: Vec<_> = last_uses.collect();
        outputs.reverse();
        outputs.truncate(results);
        let (registers, rest) = (facts.len(), rest.map(Arc::new));
        let stage = Self {
            routine,
            shapes,
            hoisted,
            scalars,
            steps,
            counted: None,
            outputs,
            replaced,
            registers,
            rest,
        };
        Ok(Self { counted: Counted::find(&stage, &facts), ..stage })
    }

    #[inline]
    pub fn fits(&self, inputs: &[Option<Tensor>]) -> bool {
        let fits = |(shape, input): (&Sizes, &Option<Tensor>)| {
            input.as_ref().is_none_or(|input| shape.iter().eq(input.shape()))
        };
        self.shapes.iter().zip(inputs).all(fits)
    }

    #[inline]
    pub fn is_for(&self, routine: &Arc<Routine>, inputs: &[Option<Tensor>]) -> bool {
        (Arc::ptr_eq(&self.routine, routine) || self.routine == *routine) && self.fits(inputs)
    }

    /// The ops that are put off, and those that run functions.
    pub fn unplanned<'g>(&self, graph: &'g Graph) -> Result<Vec<Op<'g>>> {
        let controls = self.steps.iter().filter(|it| matches!(it.opaque, Some(Opaque::Control(_))));
        let put_off = self.rest.iter().flat_map(|rest| &rest.listing.instrs).map(|instr| instr.op);
        controls.map(|work| work.step.op).chain(put_off).map(|op| graph.op(op)).collect()
    }
}

fn compile<'g>(planner: &Planner, mut program: Program<'g>) -> Result<(Vec<Work>, Program<'g>)> {
    let runtime = &planner.runtime;
    batches::split(runtime, &mut lock(&planner.weights), &mut program)?;
    products::find(runtime, &mut program);
    let steps = lower::steps(runtime, &mut lock(&planner.weights), &program)?;
    // Each opaque node has become a step with no task, and they have kept their order.
    let mut opaque = program.nodes.iter_mut().filter_map(|node| node.opaque.take());
    let work =
        |step: Step| Work { opaque: step.task.is_none().then(|| opaque.next()).flatten(), step };
    Ok((steps.into_iter().map(work).collect(), program))
}

/// Takes out the nodes that read only invariant values. Their program fetches all such values that
/// must outlast a round.
fn hoist<'g>(routine: &Routine, program: &mut Program<'g>) -> Program<'g> {
    let mut is_invariant: Vec<_> = routine.invariants().collect();
    let inputs = is_invariant.len();
    is_invariant.resize(program.facts.len(), false);
    let is_hoisted = |node: &mut Node<'_>| {
        let mut read = node.inputs.iter().filter_map(Source::register);
        let is_hoisted = !node.is_root && read.all(|register| is_invariant[register]);
        is_invariant[node.outputs.clone()].fill(is_hoisted);
        is_hoisted
    };
    let nodes = program.nodes.extract_if(.., is_hoisted).collect();
    let read = program.nodes.iter().flat_map(|node| &node.inputs).chain(&program.fetched);
    let kept = read.filter_map(Source::register).chain(0..inputs).filter(|&it| is_invariant[it]);
    Program { nodes, facts: program.facts.clone(), fetched: kept.map(Source::Register).collect() }
}

/// The stages that runs of one plan have reached, by routine and shapes.
#[derive(Default)]
pub(super) struct Stages(Mutex<FxHashMap<u64, Arc<Stage>>>);

impl Stages {
    pub fn get(
        &self,
        planner: &Planner,
        routine: &Arc<Routine>,
        inputs: &[Option<Tensor>],
    ) -> Result<Arc<Stage>> {
        let mut hasher = FxHasher::with_seed(routine.key as usize);
        inputs.iter().flatten().for_each(|input| input.shape().hash(&mut hasher));
        let key = hasher.finish();
        if let Some(known) = lock(&self.0).get(&key).filter(|it| it.is_for(routine, inputs)) {
            return Ok(Arc::clone(known));
        }
        let facts = inputs.iter().flatten().map(|input| unread(input.dtype(), input.shape()));
        let stage = Arc::new(Stage::new(planner, Arc::clone(routine), facts.collect())?);
        let mut known = lock(&self.0);
        if known.len() == MAX_REMEMBERED {
            known.clear();
        }
        known.insert(key, Arc::clone(&stage));
        Ok(stage)
    }
}
