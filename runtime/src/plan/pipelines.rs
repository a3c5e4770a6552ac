//! The last stage of planning: adjacent loops become one step, where that keeps their tensors in
//! the cache or saves the cost of many small steps.

use super::fuse::MAX_MEMBERS;
use super::specialize::Program;
use super::{Source, Step};
use crate::routines::known_type;
use crate::task::Task;
use opsmith_cpu::{Loop, Pipeline, Sequence};
use opsmith_model::{Result, Tensor};
use rustc_hash::FxHashSet;
use std::mem::take;

/// The most loops in a step, which bounds the memory that it needs.
const MAX_LOOPS: usize = 128;

/// The most ops that the label of a step names.
const MAX_NAMED: usize = 12;

/// The work of a group of nodes.
pub(super) struct Piece {
    pub way: Way,
    /// Their positions in the program, in order.
    pub nodes: Vec<usize>,
    /// Those that can fail in a run.
    pub suspects: Vec<usize>,
    /// Whether it is left out if nothing reads what it writes.
    pub is_optional: bool,
}

pub(super) enum Way {
    Loop(Loop),
    /// The task, inputs and outputs of a step.
    Task(Option<Task>, Vec<Source>, Vec<usize>),
}

impl Way {
    fn inputs(&self) -> Vec<usize> {
        match self {
            Self::Loop(it) => it.inputs().collect(),
            Self::Task(_, inputs, _) => inputs.iter().filter_map(Source::register).collect(),
        }
    }

    fn outputs(&self) -> Vec<usize> {
        match self {
            Self::Loop(it) => it.outputs().collect(),
            Self::Task(.., outputs) => outputs.clone(),
        }
    }
}

/// The numbers by which loops name tensors: those of the registers, and then one for each constant.
pub(super) struct Tensors<'a, 'g> {
    program: &'a Program<'g>,
    constants: Vec<Tensor>,
}

impl<'a, 'g> Tensors<'a, 'g> {
    pub fn new(program: &'a Program<'g>) -> Self {
        Self { program, constants: Vec::new() }
    }

    pub fn name(&mut self, source: &Source) -> usize {
        match source {
            Source::Register(register) => *register,
            Source::Constant(tensor) => {
                self.constants.push(tensor.clone());
                self.count() - 1
            }
        }
    }

    fn source(&self, name: usize) -> Source {
        match name.checked_sub(self.program.facts.len()) {
            Some(constant) => Source::Constant(self.constants[constant].clone()),
            None => Source::Register(name),
        }
    }

    fn count(&self) -> usize {
        self.program.facts.len() + self.constants.len()
    }
}

pub(super) fn steps(
    threads: usize,
    tensors: &Tensors<'_, '_>,
    mut pieces: Vec<Piece>,
) -> Result<Vec<Step>> {
    let mut reads = vec![0; tensors.count()];
    tensors.program.fetched.iter().filter_map(Source::register).for_each(|it| reads[it] += 1);
    pieces.reverse();
    pieces.retain(|Piece { way, is_optional, .. }| {
        let stays = !is_optional || way.outputs().iter().any(|&it| reads[it] > 0);
        way.inputs().into_iter().for_each(|it| reads[it] += usize::from(stays));
        stays
    });
    let pieces = inline(pieces.into_iter().rev(), &reads);

    let (mut writer, mut open) = (Writer { tensors, reads, steps: Vec::new() }, Open::default());
    for Piece { way, nodes, suspects, .. } in pieces {
        let nodes = Nodes { all: nodes, suspects };
        match way {
            Way::Task(task, inputs, outputs) => {
                writer.close(take(&mut open))?;
                writer.push(task, inputs, outputs, nodes);
            }
            Way::Loop(next) => {
                if open.sequence.loops().len() < MAX_LOOPS && open.sequence.gains(&next, threads) {
                    open = open.with(next, nodes);
                } else if open.sequence.yields_to(&next) {
                    writer.close(Open::default().with(next, nodes))?;
                } else {
                    writer.close(take(&mut open))?;
                    open = open.with(next, nodes);
                }
            }
        }
    }
    writer.close(open)?;
    Ok(writer.steps)
}

/// Makes one loop of two formulas that only a view keeps apart, if nothing else reads the first.
fn inline(pieces: impl Iterator<Item = Piece>, reads: &[usize]) -> Vec<Piece> {
    let mut merged: Vec<Piece> = Vec::new();
    for mut piece in pieces {
        // One that can fail must do so even for elements that the view leaves out.
        if let Some(Piece { way: Way::Loop(earlier), nodes, suspects, .. }) = merged.last_mut()
            && let Way::Loop(later) = &piece.way
            && suspects.is_empty()
            && nodes.len() + piece.nodes.len() <= MAX_MEMBERS
            && earlier.outputs().all(|output| reads[output] == 1)
            && let Some(both) = later.inlining(earlier)
        {
            nodes.append(&mut piece.nodes);
            piece = Piece { way: Way::Loop(both), nodes: take(nodes), ..piece };
            merged.pop();
        }
        merged.push(piece);
    }
    merged
}

/// The nodes of a step, as in a [`Piece`].
#[derive(Default)]
struct Nodes {
    all: Vec<usize>,
    suspects: Vec<usize>,
}

/// The loops that more may join.
#[derive(Default)]
struct Open {
    sequence: Sequence,
    nodes: Nodes,
}

impl Open {
    fn with(mut self, next: Loop, nodes: Nodes) -> Self {
        self.sequence.push(next);
        self.nodes.all.extend(nodes.all);
        self.nodes.suspects.extend(nodes.suspects);
        self
    }
}

struct Writer<'a, 'g> {
    tensors: &'a Tensors<'a, 'g>,
    /// How often each tensor is fetched or read, outside the pipeline that is being closed.
    reads: Vec<usize>,
    steps: Vec<Step>,
}

impl Writer<'_, '_> {
    fn close(&mut self, Open { sequence, nodes }: Open) -> Result<()> {
        let (loops, program) = (sequence.loops(), self.tensors.program);
        let Some(&last) = nodes.all.last() else { return Ok(()) };
        let mut outputs: Vec<_> = loops.iter().flat_map(Loop::outputs).collect();
        let mut seen: FxHashSet<_> = outputs.iter().copied().collect();
        let mut inputs: Vec<_> = loops.iter().flat_map(Loop::inputs).collect();
        inputs.iter().for_each(|&input| self.reads[input] -= 1);
        inputs.retain(|&input| seen.insert(input));
        outputs.retain(|&output| self.reads[output] > 0);

        let pipeline = Pipeline::new(&sequence, &inputs, &outputs);
        let pipeline = pipeline.map_err(|error| error.within(program.nodes[last].op))?;
        let types = outputs.iter().map(|&output| known_type(&program.facts[output])).collect();
        let inputs = inputs.into_iter().map(|input| self.tensors.source(input)).collect();
        self.push(Some(Task::Pipeline(pipeline.into(), types)), inputs, outputs, nodes);
        Ok(())
    }

    fn push(&mut self, task: Option<Task>, inputs: Vec<Source>, outputs: Vec<usize>, nodes: Nodes) {
        let (Nodes { mut all, mut suspects }, op) =
            (nodes, |&at: &usize| self.tensors.program.nodes[at].op);
        let mut seen = FxHashSet::default();
        all.retain(|&node| seen.insert(node));
        let names: Vec<_> = all
            .iter()
            .take(MAX_NAMED)
            .map(|&node| self.tensors.program.nodes[node].label())
            .collect();
        let label = match all.len() - names.len() {
            0 => names.join(" + "),
            more => format!("{} + {more} more", names.join(" + ")),
        };
        let last = op(&suspects.pop().unwrap_or(all[all.len() - 1])).id();
        let fused = suspects.iter().map(|node| op(node).id()).collect();
        self.steps.push(Step {
            task,
            op: last,
            fused,
            label,
            inputs,
            outputs,
            frees: Vec::new(),
            reused: None,
            is_brief: false,
        });
    }
}

#[cfg(test)]
mod tests;
