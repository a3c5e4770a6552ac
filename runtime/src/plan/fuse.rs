//! The second stage of planning: which nodes run as one step.
//!
//! A node with a body joins the group of its readers when they alone read it and all have its
//! shape, so that nothing is computed twice and its result never goes to memory. A matrix product
//! joins in the same way, and the group becomes its epilogue.

use super::Source;
use super::specialize::{Node, Program};
use crate::Runtime;
use opsmith_model::Trait;

/// The most nodes in a group, which bounds the registers that its formula needs.
const MAX_MEMBERS: usize = 48;

/// Nodes that run as one step, by their positions in the program.
pub(super) struct Group {
    /// The one that gives the step's outputs is first, and each comes before those that it reads.
    pub members: Vec<usize>,
    /// Whether the members are evaluated as one formula.
    pub is_formula: bool,
    /// A matrix product whose result the members read.
    pub product: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    Group(usize),
    Several,
}

/// The groups, in the order in which they run.
pub(super) fn groups(runtime: &Runtime, program: &Program<'_>) -> Vec<Group> {
    let mut readers = vec![Readers::None; program.facts.len()];
    program
        .fetched
        .iter()
        .filter_map(Source::register)
        .for_each(|it| readers[it] = Readers::Several);
    let mut groups: Vec<Group> = Vec::new();
    for (position, node) in program.nodes.iter().enumerate().rev() {
        let bound = node.bound.as_ref().filter(|_| !node.def.has(Trait::Stateful));
        let is_formula = bound.is_some_and(|it| {
            node.def.body().is_some() && runtime.kernel(node.def, &it.attrs).is_none()
        });
        let reader = match readers[node.outputs.clone()] {
            [Readers::Group(group)] if !node.is_root && admits(&groups[group], node, program) => {
                Some(group)
            }
            _ => None,
        };
        let own = match reader {
            Some(group) if is_formula => {
                groups[group].members.push(position);
                Readers::Group(group)
            }
            // A product needs its operands in memory, so none of them can join.
            Some(group) if groups[group].product.is_none() && node.product.is_some() => {
                groups[group].product = Some(position);
                Readers::Several
            }
            _ => {
                groups.push(Group { members: vec![position], is_formula, product: None });
                if is_formula { Readers::Group(groups.len() - 1) } else { Readers::Several }
            }
        };
        for register in node.inputs.iter().filter_map(Source::register) {
            let is_alone = readers[register] == Readers::None || readers[register] == own;
            readers[register] = if is_alone { own } else { Readers::Several };
        }
    }
    groups.reverse();
    groups
}

fn admits(group: &Group, node: &Node<'_>, program: &Program<'_>) -> bool {
    let shape = |node: &Node<'_>| program.facts[node.outputs.start].ty.shape();
    group.members.len() < MAX_MEMBERS && shape(node) == shape(&program.nodes[group.members[0]])
}
