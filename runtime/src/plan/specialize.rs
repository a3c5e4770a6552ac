//! The first part of planning: what is left to do once the shapes of a routine's inputs are known.
//!
//! An op that reads a tensor whose shape only the run will tell, such as the result of a loop, is
//! put off to a later stage. That is planned in the same way when the run gets there.

mod control;

use super::listing::{Instr, Listing};
use super::repeats::Repeats;
use super::routine::{Argument, Opaque, Routine};
use super::{Planner, Source, needed};
use crate::actions::{self, Action, Use};
use crate::routines::Product;
use crate::runtime::no_kernel;
use crate::task::{Fresh, Task};
use opsmith_ir::{Bound, Definition, Op, known_tensor};
use opsmith_model::{Fact, Result, Tensor, Trait, ensure};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// How many stages a routine may have. In the last, ops are bound in each run instead.
const MAX_STAGES: usize = 32;

/// How many elements an op of a loop or a later stage may make from fewer while it is planned.
const MAX_FOLDED: i64 = 1 << 14;

/// The ops that must run, in order, on registers that are each written once.
pub(super) struct Program<'g> {
    pub nodes: Vec<Node<'g>>,
    /// What is known of each register.
    pub facts: Vec<Fact>,
    pub fetched: Vec<Source>,
}

pub(super) struct Node<'g> {
    pub op: Op<'g>,
    pub def: &'g Definition,
    /// `None` where the run may decide shapes, or break the op's conditions.
    pub bound: Option<Bound>,
    /// How it runs, if it is not bound.
    pub opaque: Option<Opaque>,
    pub inputs: Vec<Source>,
    pub outputs: Range<usize>,
    /// Whether it must run even if nothing reads its outputs.
    pub is_root: bool,
    /// How it runs as a matrix product, once `products` has found that it can.
    pub product: Option<Product>,
}

/// Binds each op to the shapes of the inputs, and runs those that read only constants.
///
/// The program fetches the routine's results, or else the inputs of the routine that is left.
pub(super) fn specialize<'g>(
    planner: &'g Planner,
    routine: &Routine,
    inputs: Vec<Fact>,
) -> Result<(Program<'g>, Option<Routine>)> {
    let mut registers = (0..).map(Source::Register);
    let arguments = routine.arguments.iter().filter_map(|argument| match argument {
        Argument::Constant(tensor) => Some(Place::Now(Source::Constant(tensor.clone()))),
        _ => registers.next().map(Place::Now),
    });
    let mut specializer = Specializer {
        planner,
        program: Program { nodes: Vec::new(), facts: inputs, fetched: Vec::new() },
        rest: Listing::default(),
        passed: FxHashMap::default(),
        repeats: Repeats::default(),
        may_put_off: routine.stage + 1 < MAX_STAGES,
        folds_large: !routine.is_repeated && routine.stage == 0,
        is_order_put_off: false,
        chosen: [0; 2],
        is_invariant: routine.invariants().filter(|_| routine.is_repeated).collect(),
        items: FxHashMap::default(),
    };
    let results = specializer.take(&routine.listing, arguments.collect())?;
    let rest = if specializer.rest.instrs.is_empty() {
        specializer.program.fetched = results.iter().filter_map(Place::now).collect();
        None
    } else {
        specializer.rest.results = results.into_iter().map(|it| specializer.later(it)).collect();
        Some(Routine { stage: routine.stage + 1, ..Routine::plain(specializer.rest.into()) })
    };
    specializer.program.drop_unread();
    Ok((specializer.program, rest))
}

/// Where a value is: in this stage, or in a slot of what is put off.
#[derive(Clone)]
enum Place {
    Now(Source),
    Later(usize),
}

impl Place {
    fn now(&self) -> Option<Source> {
        if let Self::Now(source) = self { Some(source.clone()) } else { None }
    }
}

struct Specializer<'g> {
    planner: &'g Planner,
    program: Program<'g>,
    rest: Listing,
    /// The slot of `rest` for each register that is passed on to it.
    passed: FxHashMap<usize, usize>,
    repeats: Repeats<'g>,
    may_put_off: bool,
    /// Loops and later stages are planned for each new shape, so they must not hold large results.
    folds_large: bool,
    /// Whether an op that keeps its order was put off, so that all such ops after it must be.
    is_order_put_off: bool,
    /// How deep in chosen branches it is, and how many ops they have had.
    chosen: [usize; 2],
    /// In the round of a loop, whether each input is invariant.
    is_invariant: Vec<bool>,
    /// The list and the index of each register that holds an item of an invariant list.
    items: FxHashMap<usize, [Source; 2]>,
}

impl<'g> Specializer<'g> {
    fn take(&mut self, listing: &Listing, arguments: Vec<Place>) -> Result<Vec<Place>> {
        let mut places = vec![Place::Later(0); listing.slots];
        listing.arguments.iter().zip(arguments).for_each(|(&slot, place)| places[slot] = place);
        let find = |places: &[Place], sources: &[Source]| -> Vec<_> {
            let find = |it: &Source| {
                it.register().map_or_else(|| Place::Now(it.clone()), |slot| places[slot].clone())
            };
            sources.iter().map(find).collect()
        };
        for instr in &listing.instrs {
            let outputs = self.instr(instr, find(&places, &instr.inputs))?;
            instr.outputs.clone().zip(outputs).for_each(|(slot, place)| places[slot] = place);
        }
        Ok(find(&places, &listing.results))
    }

    fn instr(&mut self, instr: &Instr, mut inputs: Vec<Place>) -> Result<Vec<Place>> {
        let op = self.planner.graph.op(instr.op)?;
        let within = |error: opsmith_model::Error| error.within(op);
        let flow = needed::callees(op).map_err(within)?;
        if let Some(branch) = self.chosen_branch(op, flow.as_ref(), &inputs).map_err(within)? {
            self.chosen[0] += 1;
            let results = self.take(&branch, inputs.split_off(1));
            self.chosen[0] -= 1;
            return results;
        }
        let outputs = match (inputs.iter().map(Place::now).collect(), flow) {
            (None, _) => None,
            (Some(_), Some(_)) if self.must_wait(instr) => None,
            (Some(sources), Some(flow)) => {
                Some(self.control(op, instr, flow, sources).map_err(within)?)
            }
            (Some(sources), None) => self.add(op, instr, sources).map_err(within)?,
        };
        Ok(match outputs {
            Some(outputs) => outputs.into_iter().map(Place::Now).collect(),
            None => self.put_off(instr, inputs),
        })
    }

    fn must_wait(&self, instr: &Instr) -> bool {
        instr.is_ordered && self.is_order_put_off
    }

    fn put_off(&mut self, instr: &Instr, inputs: Vec<Place>) -> Vec<Place> {
        let inputs = inputs.into_iter().map(|input| self.later(input)).collect();
        let outputs = self.rest.slots..self.rest.slots + instr.outputs.len();
        self.rest.slots = outputs.end;
        self.rest.instrs.push(Instr { inputs, outputs: outputs.clone(), ..instr.clone() });
        self.is_order_put_off |= instr.is_ordered;
        outputs.map(Place::Later).collect()
    }

    /// Where the ops that are put off find a value.
    fn later(&mut self, place: Place) -> Source {
        let register = match place {
            Place::Now(Source::Register(register)) => register,
            Place::Now(constant) => return constant,
            Place::Later(slot) => return Source::Register(slot),
        };
        Source::Register(*self.passed.entry(register).or_insert_with(|| {
            self.program.fetched.push(Source::Register(register));
            self.rest.arguments.push(self.rest.slots);
            self.rest.slots += 1;
            self.rest.slots - 1
        }))
    }

    /// Takes in one op, and says where its results are; `None` if it must be put off.
    fn add(
        &mut self,
        op: Op<'g>,
        instr: &Instr,
        inputs: Vec<Source>,
    ) -> Result<Option<Vec<Source>>> {
        let runtime = &self.planner.runtime;
        let (def, operands) = (op.definition()?, self.program.operands(&inputs));
        let bound = op.rebind(&operands)?;
        if instr.only_checks {
            return Ok(Some(Vec::new()));
        }
        ensure!(op.is_bound() && op.regions().is_empty(), "this op cannot run on its own");
        let node = Some((op, instr.site));
        let has_kernel = runtime.kernel(def, &bound.attrs).is_some();
        if let Some(action) =
            (Use { runtime, def, bound: &bound, node }).action().filter(|_| !has_kernel)
        {
            return self.act(op, instr, action?, inputs, bound.results);
        }
        if let Some((ahead, inputs)) = self.ahead(op, instr, &bound, &inputs) {
            return self
                .push(op, instr, Err(Opaque::Control(ahead)), inputs, bound.results)
                .map(Some);
        }
        let is_pure = !def.has(Trait::Stateful);
        let constants: Option<Vec<_>> = inputs.iter().map(constant).collect();
        let swells = || elements(&bound.results) > elements(&operands).max(MAX_FOLDED);
        let may_fold = is_pure && (self.folds_large || inputs.is_empty() || !swells());
        if let Some(constants) = constants.filter(|_| may_fold) {
            let outputs = Task::new(runtime, def, bound, &operands)?.run(
                runtime.cpu(),
                &constants,
                &mut Fresh,
            )?;
            return Ok(Some(outputs.into_iter().map(Source::Constant).collect()));
        }

        let is_static = is_static(def, &operands, &bound.results);
        if is_static && is_pure {
            let keeps_type = |(result, operand): (&Fact, &Fact)| result.ty == operand.ty;
            if def.has(Trait::View) && bound.results.iter().zip(&operands).all(keeps_type) {
                return Ok(Some(inputs));
            }
            let inferred: Option<Vec<_>> = bound.results.iter().map(known_tensor).collect();
            if let Some(inferred) = inferred.filter(|it| !it.is_empty()) {
                return Ok(Some(inferred.into_iter().map(Source::Constant).collect()));
            }
        }
        if self.must_wait(instr) || (self.may_put_off && !are_sized(&operands)) {
            return Ok(None);
        }
        if !is_static && !runtime.supports(def, &bound.attrs) {
            return Err(no_kernel(def, &bound));
        }
        let may_repeat = self.planner.given.is_some() && is_static && !instr.is_ordered;
        if may_repeat
            && let Some(earlier) = self.repeats.find(&self.program.nodes, def, &bound, &inputs)
        {
            return Ok(Some(earlier));
        }
        let results = bound.results.clone();
        let how = match runtime.kernel(def, &bound.attrs) {
            _ if is_static => Ok(bound),
            Some(kernel)
                if checks_indices(op, &inputs) && are_sized(&operands) && are_sized(&results) =>
            {
                Err(Opaque::Indexed(Task::Kernel(Arc::clone(kernel), bound).into()))
            }
            _ => Err(Opaque::Rebound(Default::default())),
        };
        self.push(op, instr, how, inputs, results).map(Some)
    }

    fn act(
        &mut self,
        op: Op<'g>,
        instr: &Instr,
        action: Action,
        inputs: Vec<Source>,
        results: Vec<Fact>,
    ) -> Result<Option<Vec<Source>>> {
        let reads_fixed =
            |it: &[&Tensor]| actions::only_reads(op) && it.iter().any(|it| actions::is_fixed(it));
        let constants: Option<Vec<_>> = inputs.iter().map(constant).collect();
        if let Some(constants) = constants.filter(|it| action.is_foldable || reads_fixed(it)) {
            let outputs = action.run_alone(self.planner.runtime.cpu(), &constants, &mut Fresh)?;
            return Ok(Some(outputs.into_iter().map(Source::Constant).collect()));
        }
        if self.must_wait(instr) {
            return Ok(None);
        }
        let is_invariant = |list: &Source| {
            list.register().is_none_or(|it| self.is_invariant.get(it) == Some(&true))
        };
        if let ("tf.TensorListGetItem", [list, index, _]) = (op.full_name(), &inputs[..])
            && !self.is_invariant.is_empty()
            && is_invariant(list)
        {
            self.items.insert(self.program.facts.len(), [list.clone(), index.clone()]);
        }
        self.push(op, instr, Err(Opaque::Action(action)), inputs, results).map(Some)
    }

    fn push(
        &mut self,
        op: Op<'g>,
        instr: &Instr,
        how: Result<Bound, Opaque>,
        inputs: Vec<Source>,
        results: Vec<Fact>,
    ) -> Result<Vec<Source>> {
        let Program { nodes, facts, .. } = &mut self.program;
        let outputs = facts.len()..facts.len() + results.len();
        facts.extend(results);
        let (bound, opaque) = how.map_or_else(|it| (None, Some(it)), |it| (Some(it), None));
        let (def, is_root) = (op.definition()?, instr.is_root || op.has_effects());
        nodes.push(Node {
            op,
            def,
            bound,
            opaque,
            inputs,
            outputs: outputs.clone(),
            is_root,
            product: None,
        });
        Ok(outputs.map(Source::Register).collect())
    }
}

impl Program<'_> {
    pub fn fact(&self, source: &Source) -> Fact {
        source.fact(&self.facts)
    }

    pub fn operands(&self, inputs: &[Source]) -> Vec<Fact> {
        inputs.iter().map(|input| self.fact(input)).collect()
    }

    /// Drops the nodes that only folded ops read, such as the operand of a `Shape`.
    pub fn drop_unread(&mut self) {
        let mut is_read = vec![false; self.facts.len()];
        self.fetched
            .iter()
            .filter_map(Source::register)
            .for_each(|register| is_read[register] = true);
        self.nodes.reverse();
        self.nodes.retain(|node| {
            // A node that is checked at run time may yet refuse its operands.
            let stays = node.is_root
                || node.bound.is_none()
                || is_read[node.outputs.clone()].contains(&true);
            let read = node.inputs.iter().filter_map(Source::register).filter(|_| stays);
            read.for_each(|register| is_read[register] = true);
            stays
        });
        self.nodes.reverse();
    }
}

pub(super) fn constant(source: &Source) -> Option<&Tensor> {
    if let Source::Constant(tensor) = source { Some(tensor) } else { None }
}

fn elements(facts: &[Fact]) -> i64 {
    facts.iter().filter_map(|fact| fact.ty.shape().element_count()).fold(0, i64::saturating_add)
}

fn are_sized(facts: &[Fact]) -> bool {
    facts.iter().all(|fact| fact.ty.shape().sizes().is_some())
}

/// Whether all that binding could learn in a run are indices, which the op's kernel checks too.
fn checks_indices(op: Op<'_>, inputs: &[Source]) -> bool {
    // The last operand is the strides, or the axis.
    matches!(op.full_name(), "tf.StridedSlice" | "tf.GatherV2")
        && inputs.last().and_then(constant).is_some()
}

/// Whether binding the op in a run could tell no more than it has now.
fn is_static(def: &Definition, operands: &[Fact], results: &[Fact]) -> bool {
    let may_be_read = |operand: &&Fact| {
        operand.ty.dtype().is_some_and(|it| it.is_int()) && def.shapes_read_values()
    };
    let is_known = |operand: &Fact| operand.partial_ints().is_none_or(|ints| !ints.contains(&None));
    are_sized(operands) && are_sized(results) && operands.iter().filter(may_be_read).all(is_known)
}
