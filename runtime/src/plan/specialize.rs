//! The first stage of planning: what is left to do once the shapes of the feeds are known.

use super::{Request, Source};
use crate::Runtime;
use crate::routines::{Product, write_ints};
use crate::runtime::no_kernel;
use crate::task::{Fresh, Task};
use opsmith_ir::{Bound, Definition, Graph, Op, ValueId};
use opsmith_model::{Fact, Result, Shape, Tensor, Trait, Type, ensure};
use rustc_hash::FxHashSet;
use std::ops::Range;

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
    pub inputs: Vec<Source>,
    pub outputs: Range<usize>,
    /// Whether it must run even if nothing reads its outputs.
    pub is_root: bool,
    /// How it runs as a matrix product, once `products` has found that it can.
    pub product: Option<Product>,
}

/// The ops that the fetches and targets depend on, up to the feeds, in the graph's order.
pub(super) fn needed_ops<'g>(graph: &'g Graph, request: &Request) -> Result<Vec<Op<'g>>> {
    let fed: FxHashSet<_> = request.feeds.iter().map(|feed| feed.0).collect();
    let is_fed =
        |op: Op<'_>| op.results().len() > 0 && op.results().all(|it| fed.contains(&it.id()));
    let mut is_needed = vec![false; graph.ops().len()];
    for &target in &request.targets {
        is_needed[graph.op(target)?.id().index()] = true;
    }
    for &fetch in request.fetches.iter().filter(|fetch| !fed.contains(fetch)) {
        is_needed[graph.producer(fetch)?.id().index()] = true;
    }
    let mut needed = Vec::new();
    for op in graph.ops().rev() {
        if is_needed[op.id().index()] && !is_fed(op) {
            for &operand in op.operands().iter().filter(|operand| !fed.contains(operand)) {
                is_needed[graph.producer(operand)?.id().index()] = true;
            }
            op.controls().iter().for_each(|control| is_needed[control.index()] = true);
            needed.push(op);
        }
    }
    needed.reverse();
    Ok(needed)
}

/// Binds each op to the shapes of this request, and runs those that read only constants.
pub(super) fn specialize<'g>(
    runtime: &Runtime,
    graph: &'g Graph,
    request: &Request,
    needed: &[Op<'g>],
) -> Result<Program<'g>> {
    let mut program = Program { nodes: Vec::new(), facts: Vec::new(), fetched: Vec::new() };
    let mut sources = vec![None; graph.value_count()];
    for (register, (value, dtype, shape)) in request.feeds.iter().enumerate() {
        let (name, ty) = (graph.value_name(*value)?, graph.ty(*value)?);
        ensure!(
            ty.admits(*dtype, shape),
            "the feed for `{name}` is {dtype}{shape:?}, but must be {ty}"
        );
        ensure!(
            sources[value.index()].replace(Source::Register(register)).is_none(),
            "`{name}` is fed twice"
        );
        program.facts.push(Type::Tensor(*dtype, Shape::of(shape)).into());
    }
    let waited_for = needed.iter().flat_map(|op| op.controls()).chain(&request.targets);
    let roots: FxHashSet<_> = waited_for.collect();
    let source = |sources: &[Option<Source>], value: &ValueId| {
        sources[value.index()].clone().expect("a value's op comes before those that read it")
    };
    for &op in needed {
        let inputs = op.operands().iter().map(|operand| source(&sources, operand)).collect();
        let outputs = program.add(runtime, op, inputs, roots.contains(&op.id()));
        for (result, output) in op.results().zip(outputs.map_err(|error| error.within(op))?) {
            sources[result.id().index()].get_or_insert(output);
        }
    }
    program.fetched = request.fetches.iter().map(|fetch| source(&sources, fetch)).collect();
    program.drop_unread();
    Ok(program)
}

impl<'g> Program<'g> {
    pub fn fact(&self, source: &Source) -> Fact {
        match source {
            Source::Constant(tensor) => Fact::of(tensor),
            Source::Register(register) => self.facts[*register].clone(),
        }
    }

    pub fn operands(&self, inputs: &[Source]) -> Vec<Fact> {
        inputs.iter().map(|input| self.fact(input)).collect()
    }

    /// Takes in one op, and says where its results are.
    fn add(
        &mut self,
        runtime: &Runtime,
        op: Op<'g>,
        inputs: Vec<Source>,
        is_waited_for: bool,
    ) -> Result<Vec<Source>> {
        let (def, operands) = (op.definition()?, self.operands(&inputs));
        let bound = op.rebind(&operands)?;
        ensure!(op.is_bound() && op.parent().is_none(), "this op cannot run on its own");
        let is_pure = !def.has(Trait::Stateful);
        let constants: Option<Vec<_>> = inputs.iter().map(constant).collect();
        if let Some(constants) = constants.filter(|_| is_pure) {
            let outputs = Task::new(runtime, def, bound, &operands)?.run(
                runtime.cpu(),
                &constants,
                &mut Fresh,
            )?;
            return Ok(outputs.into_iter().map(Source::Constant).collect());
        }

        let is_static = is_static(def, &operands, &bound.results);
        if is_static && is_pure {
            let keeps_type = |(result, operand): (&Fact, &Fact)| result.ty == operand.ty;
            if def.has(Trait::View) && bound.results.iter().zip(&operands).all(keeps_type) {
                return Ok(inputs);
            }
            let inferred: Option<Vec<_>> = bound.results.iter().map(known_tensor).collect();
            if let Some(inferred) = inferred.filter(|it| !it.is_empty()) {
                return Ok(inferred.into_iter().map(Source::Constant).collect());
            }
        }
        if !is_static && !runtime.supports(def, &bound.attrs) {
            return Err(no_kernel(def, &bound));
        }
        let outputs = self.facts.len()..self.facts.len() + bound.results.len();
        self.facts.extend(bound.results.iter().cloned());
        let (bound, is_root) = (is_static.then_some(bound), is_waited_for || !is_pure);
        self.nodes.push(Node {
            op,
            def,
            bound,
            inputs,
            outputs: outputs.clone(),
            is_root,
            product: None,
        });
        Ok(outputs.map(Source::Register).collect())
    }

    /// Drops the nodes that only folded ops read, such as the operand of a `Shape`.
    fn drop_unread(&mut self) {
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

/// Whether binding the op in a run could tell no more than it has now.
fn is_static(def: &Definition, operands: &[Fact], results: &[Fact]) -> bool {
    let may_be_read = |operand: &&Fact| {
        operand.ty.dtype().is_some_and(|it| it.is_int()) && def.shapes_read_values()
    };
    let is_known = |operand: &Fact| operand.partial_ints().is_none_or(|ints| !ints.contains(&None));
    operands.iter().chain(results).all(|fact| fact.ty.shape().sizes().is_some())
        && operands.iter().filter(may_be_read).all(is_known)
}

/// The tensor, if inference knows every element of it.
fn known_tensor(fact: &Fact) -> Option<Tensor> {
    let (ints, shape) = (Shape(fact.ints.clone()).known()?, fact.ty.shape().sizes()?);
    let mut tensor = Tensor::zeros(fact.ty.dtype()?, &shape).ok()?;
    write_ints(&mut tensor, ints).ok().map(|()| tensor)
}
