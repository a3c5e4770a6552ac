//! Computing once what a program asks for twice, as the gradient of a composite op does.

use super::Source;
use super::specialize::{Node, constant};
use opsmith_ir::{Bound, Definition};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many nodes of one op, on the same registers, are looked at.
const MAX_ALIKE: usize = 8;
/// Larger constants are the same only if they share their elements.
const MAX_COMPARED: usize = 64;

/// The positions of a program's nodes, by their op and the registers that they read.
#[derive(Default)]
pub(super) struct Repeats<'g>(FxHashMap<(&'g str, Registers), Vec<usize>>);

type Registers = SmallVec<[Option<usize>; 4]>;

impl<'g> Repeats<'g> {
    /// The results of an earlier node that is this same use of an op with no effects. If there is
    /// none, the use must become the next node.
    pub fn find(
        &mut self,
        nodes: &[Node<'g>],
        def: &'g Definition,
        bound: &Bound,
        inputs: &[Source],
    ) -> Option<Vec<Source>> {
        let alike = self
            .0
            .entry((def.full_name(), inputs.iter().map(Source::register).collect()))
            .or_default();
        let is_same = |node: &&Node<'_>| {
            std::ptr::eq(&**node.def, &**def)
                && node.bound.as_ref().is_some_and(|it| {
                    it.attrs == bound.attrs && it.operand_groups == bound.operand_groups
                })
                && node.inputs.iter().map(constant).zip(inputs.iter().map(constant)).all(|pair| {
                    match pair {
                        (Some(a), Some(b)) if a.len() <= MAX_COMPARED => a == b,
                        (Some(a), Some(b)) => a.shares_elements(b) && a.shape() == b.shape(),
                        _ => true,
                    }
                })
        };
        let earlier = alike.iter().rev().take(MAX_ALIKE).map(|&at| &nodes[at]).find(is_same);
        if earlier.is_none() {
            alike.push(nodes.len());
        }
        earlier.map(|node| node.outputs.clone().map(Source::Register).collect())
    }
}
