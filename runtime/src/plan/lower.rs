//! The third stage of planning: a loop or a prepared task for each group of nodes.
//!
//! Loops read through views, so a node that makes a view runs only if something else needs it.

use super::formula::Fused;
use super::fuse::{self, Group};
use super::pipelines::{self, Piece, Tensors, Way};
use super::roles::{Kind, Roles};
use super::specialize::{Node, Program};
use super::{Source, Step, Weights, lifetimes, products};
use crate::routines::{Role, copy, known_type};
use crate::task::Task;
use crate::{Runtime, Sizes};
use opsmith_cpu::{Loop, Read, View, Work};
use opsmith_model::Result;

pub(super) fn steps(
    runtime: &Runtime,
    weights: &mut Weights,
    program: &Program<'_>,
) -> Result<Vec<Step>> {
    weights.forget_unused();
    let roles = &Roles::find(runtime, program);
    let mut lowering =
        Lowering { runtime, weights, program, roles, tensors: Tensors::new(program) };
    let mut pieces = Vec::new();
    for group in fuse::groups(program, roles) {
        let within = |error: opsmith_model::Error| error.within(program.nodes[group.members[0]].op);
        pieces.extend(lowering.pieces(&group).map_err(within)?);
    }
    let mut steps = pipelines::steps(runtime.cpu().threads(), &lowering.tensors, pieces)?;

    lifetimes::note(&mut steps, program);
    Ok(steps)
}

struct Lowering<'a, 'g> {
    runtime: &'a Runtime,
    weights: &'a mut Weights,
    program: &'a Program<'g>,
    roles: &'a Roles,
    tensors: Tensors<'a, 'g>,
}

impl Lowering<'_, '_> {
    fn pieces(&mut self, group: &Group) -> Result<Vec<Piece>> {
        let (position, program) = (group.members[0], self.program);
        let node = &program.nodes[position];
        if let Some(shape) = &group.shape {
            return Ok(vec![self.formula(group, shape)?]);
        }
        let views: Option<Vec<_>> = node.outputs.clone().map(|it| self.roles.origin(it)).collect();
        if let Some(views) = views.filter(|it| !it.is_empty()) {
            let piece = |(output, (origin, view)): (usize, &(usize, View))| {
                let way = self.view(*origin, view, output)?;
                Ok(Piece {
                    way,
                    nodes: vec![position],
                    suspects: Vec::new(),
                    is_optional: !node.is_root,
                })
            };
            return node.outputs.clone().zip(views).map(piece).collect();
        }
        let way = match &self.roles.kinds[position] {
            Kind::Role(role @ (Role::Softmax { .. } | Role::Gather(_))) => {
                let read =
                    |input| self.read(input, &known_type(&program.fact(input)).1, View::is_whole);
                let operands: Vec<_> = node.inputs.iter().map(read).collect();
                let (_, shape) = known_type(&program.facts[node.outputs.start]);
                Way::Loop(role.loops(&operands, &group.outputs, &shape)?.remove(0))
            }
            _ => Way::Task(self.task(node)?, node.inputs.clone(), group.outputs.clone()),
        };
        let can_fail = !matches!(self.roles.kinds[position], Kind::Role(Role::Softmax { .. }));
        let suspects = Vec::from_iter(can_fail.then_some(position));
        Ok(vec![Piece { way, nodes: vec![position], suspects, is_optional: false }])
    }

    fn task(&mut self, node: &Node<'_>) -> Result<Option<Task>> {
        let Some(bound) = &node.bound else { return Ok(None) };
        if let Some(product) = products::task(self.runtime, self.weights, node, None)? {
            return Ok(Some(product));
        }
        let operands = self.program.operands(&node.inputs);
        Task::new(self.runtime, node.def, bound.clone(), &operands).map(Some)
    }

    /// The way to put a view of register `origin` in register `output`.
    fn view(&self, origin: usize, view: &View, output: usize) -> Result<Way> {
        let (dtype, shape) = known_type(&self.program.facts[output]);
        if view.is_whole() {
            let task = Task::View(vec![Some(shape)]);
            return Ok(Way::Task(Some(task), vec![Source::Register(origin)], vec![output]));
        }
        copy(Read { tensor: origin, dtype, view: view.clone() }, output).map(Way::Loop)
    }

    fn formula(&mut self, group: &Group, shape: &[usize]) -> Result<Piece> {
        let Self { program, roles, .. } = *self;
        let (mut fused, mut suspects) = (Fused::new(program), Vec::from_iter(group.product));
        let product = group.product.map(|product| &program.nodes[product]);
        if let Some(product) = product {
            fused.whole(&Source::Register(product.outputs.start));
        }
        let (mut stored, mut reduction) = (&group.outputs[..], None);
        for &member in group.members.iter().rev() {
            match (&program.nodes[member], &roles.kinds[member]) {
                (node, Kind::Role(Role::Reduce(how, axes))) => {
                    fused.give(&node.inputs[0]);
                    (stored, reduction) = (&stored[1..], Some((*how, axes.clone())));
                }
                (node, kind) => suspects.extend(fused.add(node, kind)?.then_some(member)),
            }
        }
        stored.iter().for_each(|&register| fused.give(&Source::Register(register)));

        let Fused { formula, inputs, .. } = fused;
        let way = if let Some(product) = product {
            let (others, shapes): (Vec<_>, Vec<Sizes>) = inputs.into_iter().skip(1).unzip();
            let task =
                products::task(self.runtime, self.weights, product, Some((&formula, &shapes)))?;
            Way::Task(task, [product.inputs.clone(), others].concat(), group.outputs.clone())
        } else {
            let read =
                |(input, shape): &(Source, Sizes)| self.read(input, shape, |it| !it.transposes());
            let inputs = inputs.iter().map(read).collect();
            let work = match reduction {
                Some((how, axes)) => Work::Reduce(formula, how, axes),
                None => Work::Map(formula),
            };
            Way::Loop(Loop::new(work, shape, inputs, &group.outputs)?)
        };
        let nodes = group.product.iter().chain(group.members.iter().rev()).copied().collect();
        Ok(Piece { way, nodes, suspects, is_optional: false })
    }

    /// How a loop reads `source` in `shape`: through the view that it is, if that `suits` the loop.
    fn read(&mut self, source: &Source, shape: &[usize], suits: fn(&View) -> bool) -> Read {
        let origin = source.register().and_then(|register| self.roles.through(register, shape));
        let (tensor, view) = match origin.filter(|(_, view)| suits(view)) {
            Some(origin) => origin,
            None => (self.tensors.name(source), View::of(shape)),
        };
        Read { tensor, dtype: known_type(&self.program.fact(source)).0, view }
    }
}
