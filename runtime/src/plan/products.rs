//! The nodes that run as matrix products, and the neighbours that they take in.
//!
//! A product reads through the ops `before` it that only pad, transpose, join or scale its operands.
//! It does those `after` it that only reshape, transpose, scale, shift or rectify its result. Fusion
//! makes whatever element-wise ops follow into its epilogue.

mod after;
mod before;
mod steps;

use super::routine::Opaque;
use super::specialize::{Node, Program, constant};
use super::{Source, Weights};
use crate::routines::Product;
use crate::task::{Task, output_dtypes};
use crate::{Runtime, Sizes};
use opsmith_model::Result;
use opsmith_model::body::Formula;

pub(super) const BATCH_NORMS: [&str; 3] =
    ["tf.FusedBatchNorm", "tf.FusedBatchNormV2", "tf.FusedBatchNormV3"];

/// Marks each node that runs as a product, and drops the nodes that those do the work of.
pub(super) fn find(runtime: &Runtime, program: &mut Program<'_>) {
    let mut net = Net::new(runtime, program);
    for position in 0..net.program.nodes.len() {
        let Some(Node { def, bound: Some(bound), inputs, .. }) = net.plain(position) else {
            continue;
        };
        let Some(mut product) = runtime.product(def, bound, &net.program.operands(inputs)) else {
            continue;
        };
        let mut inputs = inputs.clone();
        inputs.rotate_left(product.is_swapped.into());
        net.absorb_before(&mut product, &mut inputs);
        let (last, result) = net.absorb_after(position, &mut product, &mut inputs);

        // It runs in the place of the last node that it took in, when all its inputs are ready.
        net.program.nodes.swap(position, last);
        net.is_absorbed.swap(position, last);
        let node = &mut net.program.nodes[last];
        (node.inputs, node.outputs, node.product) = (inputs, result..result + 1, Some(product));
    }
    let mut is_absorbed = net.is_absorbed.into_iter();
    program.nodes.retain(|_| is_absorbed.next() == Some(false));
    program.drop_unread();
}

/// The task of a node that is a product, with an epilogue and the shapes of its other inputs. The
/// task reads the node's inputs, and then those.
pub(super) fn task(
    runtime: &Runtime,
    weights: &mut Weights,
    node: &Node<'_>,
    epilogue: Option<(&Formula, &[Sizes])>,
) -> Result<Option<Task>> {
    let Some(product) = &node.product else { return Ok(None) };
    let (mut routine, mut dtypes) = (product.routine()?, vec![product.dtype]);
    if let Some((formula, shapes)) = epilogue {
        let shapes: Vec<_> = shapes.iter().map(Sizes::as_slice).collect();
        (routine, dtypes) = (routine.with_epilogue(formula, &shapes)?, output_dtypes(formula));
    }
    let packed = constant(&node.inputs[1]).zip(routine.packing());
    let packed = packed.map(|(b, packing)| weights.packed(runtime.cpu(), b, packing));
    Ok(Some(Task::Product(routine.into(), packed.transpose()?, dtypes)))
}

impl Node<'_> {
    /// The name of its op, among those of any that it has taken in.
    pub fn label(&self) -> String {
        if let Some(Opaque::Indexed(task)) = &self.opaque
            && let Task::ByImage(steps) = &**task
        {
            return steps.label();
        }
        let Some(Product { absorbed: [before, after], .. }) = &self.product else {
            return self.op.op_name().into();
        };
        let names = before.iter().rev().map(String::as_str).chain([self.op.op_name()]);
        Vec::from_iter(names.chain(after.iter().map(String::as_str))).join(" + ")
    }
}

/// A program, and how its nodes were linked before any was taken in.
struct Net<'a, 'g> {
    runtime: &'a Runtime,
    program: &'a mut Program<'g>,
    /// For each register, the position of the node that writes it.
    writers: Vec<Option<usize>>,
    /// For each register, how often it is read or fetched, and by which node last.
    readers: Vec<(usize, Option<usize>)>,
    is_absorbed: Vec<bool>,
}

impl<'a, 'g> Net<'a, 'g> {
    fn new(runtime: &'a Runtime, program: &'a mut Program<'g>) -> Self {
        let registers = program.facts.len();
        let (mut writers, mut readers) = (vec![None; registers], vec![(0, None); registers]);
        for (position, node) in program.nodes.iter().enumerate() {
            writers[node.outputs.clone()].fill(Some(position));
            for register in node.inputs.iter().filter_map(Source::register) {
                readers[register] = (readers[register].0 + 1, Some(position));
            }
        }
        program.fetched.iter().filter_map(Source::register).for_each(|it| readers[it].0 += 1);
        Self { runtime, is_absorbed: vec![false; program.nodes.len()], program, writers, readers }
    }

    /// The node at a position, if it is still its op's own and its shapes are known.
    fn plain(&self, position: usize) -> Option<&Node<'g>> {
        let node = &self.program.nodes[position];
        (node.bound.is_some() && node.product.is_none() && !self.is_absorbed[position])
            .then_some(node)
    }

    /// The plain node at a position, if all that it is needed for is its first result.
    fn removable(&self, position: usize) -> Option<&Node<'g>> {
        let is_unread = |register: usize| self.readers[register].0 == 0;
        let node = self.plain(position).filter(|node| !node.is_root && !node.outputs.is_empty());
        node.filter(|node| node.outputs.clone().skip(1).all(is_unread))
    }

    /// The removable node whose first result `source` is.
    fn writer(&self, source: &Source) -> Option<&Node<'g>> {
        self.removable(self.writers[source.register()?]?)
    }

    fn is_read_once(&self, source: &Source) -> bool {
        source.register().is_some_and(|register| self.readers[register].0 == 1)
    }

    fn shape(&self, source: &Source) -> Sizes {
        self.program.fact(source).ty.shape().sizes().expect("a node that is bound has known shapes")
    }

    fn has_kernel(&self, node: &Node<'_>) -> bool {
        node.bound.as_ref().is_some_and(|it| self.runtime.kernel(node.def, &it.attrs).is_some())
    }

    fn is_one_of(&self, node: &Node<'_>, names: &[&str]) -> bool {
        is_one_of(self.runtime, node, names)
    }

    /// If a node is a transposition, the axis of its operand that each of its result's is.
    fn permutation(&self, node: &Node<'_>) -> Option<Sizes> {
        let order = self.is_one_of(node, &["tf.Transpose"]).then(|| ints(&node.inputs[1]))??;
        order.into_iter().map(|axis| axis.try_into().ok()).collect()
    }
}

/// Whether a node runs the built-in kernel of one of these ops.
pub(super) fn is_one_of(runtime: &Runtime, node: &Node<'_>, names: &[&str]) -> bool {
    let kernel = || runtime.kernel(node.def, &node.bound.as_ref()?.attrs);
    names.contains(&node.def.full_name())
        && kernel().is_some_and(|it| it.def().get().agrees_with(node.def))
}

pub(super) fn ints(source: &Source) -> Option<Vec<i64>> {
    constant(source)?.to_ints().ok().map(|ints| ints.to_vec())
}
