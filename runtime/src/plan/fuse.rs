//! The second stage of planning: which nodes run as one loop.
//!
//! A node with a body joins the first group that reads it, if that loops over its shape. So nothing
//! is computed twice, and its result goes to memory only if a later group reads it too. A group may
//! end in a reduction. A matrix product joins the group that alone reads it, which becomes its
//! epilogue.

use super::Source;
use super::roles::{Kind, Roles};
use super::specialize::{Node, Program};
use crate::Sizes;
use crate::routines::Role;

/// The most nodes in a group, which bounds the memory that its formula needs.
const MAX_MEMBERS: usize = 256;

/// Nodes that run as one loop, by their positions in the program.
pub(super) struct Group {
    /// The last to run is first, and each comes before those that it reads.
    pub members: Vec<usize>,
    /// The registers that it writes. Those of the first member come first.
    pub outputs: Vec<usize>,
    /// The shape of its formula, if it has one.
    pub shape: Option<Sizes>,
    /// A matrix product whose result the members read.
    pub product: Option<usize>,
}

/// Who reads a register.
#[derive(Clone, Copy, Default)]
struct Readers {
    /// The group that runs first.
    first: Option<usize>,
    /// Whether that group reads it only in its formula.
    is_in_formula: bool,
    /// Whether it is read outside that group too.
    is_shared: bool,
}

impl Readers {
    fn add(&mut self, group: usize, is_in_formula: bool) {
        self.is_shared |= self.first.is_some_and(|first| first != group);
        // Groups are numbered from the last to run.
        if self.first < Some(group) {
            (self.first, self.is_in_formula) = (Some(group), true);
        }
        self.is_in_formula &= is_in_formula || self.first != Some(group);
    }
}

/// The groups, in the order in which they run.
pub(super) fn groups(program: &Program<'_>, roles: &Roles) -> Vec<Group> {
    let mut readers = vec![Readers::default(); program.facts.len()];
    let fetched = program.fetched.iter().filter_map(Source::register);
    fetched.for_each(|register| readers[register].is_shared = true);
    let follows_product = epilogues(program, roles);
    let mut groups: Vec<Group> = Vec::new();
    for (position, node) in program.nodes.iter().enumerate().rev() {
        let (kind, shape) = (&roles.kinds[position], result_shape(program, node));
        let reader = match readers[node.outputs.clone()] {
            [Readers { first: Some(group), is_in_formula: true, is_shared }] if !node.is_root => {
                let Group { members, shape: own, product, .. } = &groups[group];
                let reduces = !roles.kinds[members[0]].is_formula();
                let takes_product = product.is_none() && !reduces;
                let joins = match node.product {
                    Some(_) => takes_product && !is_shared,
                    None => kind.is_formula() && (takes_product || !follows_product[position]),
                };
                (joins && members.len() < MAX_MEMBERS && *own == shape)
                    .then_some((group, is_shared))
            }
            _ => None,
        };
        let group = match reader {
            Some((group, _)) if node.product.is_some() => {
                groups[group].product = Some(position);
                group
            }
            Some((group, is_shared)) => {
                groups[group].members.push(position);
                groups[group].outputs.extend(node.outputs.clone().filter(|_| is_shared));
                group
            }
            None => {
                let shape = match kind {
                    Kind::Role(Role::Reduce(..)) => {
                        program.fact(&node.inputs[0]).ty.shape().sizes()
                    }
                    _ => shape.filter(|_| kind.is_formula()),
                };
                let outputs = node.outputs.clone().collect();
                groups.push(Group { members: vec![position], outputs, shape, product: None });
                groups.len() - 1
            }
        };
        let is_in_formula = groups[group].shape.is_some() && node.product.is_none();
        for register in node.inputs.iter().filter_map(Source::register) {
            readers[register].add(group, is_in_formula);
        }
    }
    groups.reverse();
    groups
}

fn result_shape(program: &Program<'_>, node: &Node<'_>) -> Option<Sizes> {
    program.facts[node.outputs.clone()].first()?.ty.shape().sizes()
}

/// Whether each node is a product or could be in the epilogue of one, where it costs least.
fn epilogues(program: &Program<'_>, roles: &Roles) -> Vec<bool> {
    let mut is_fresh = vec![false; program.facts.len()];
    let follows = |(node, kind): (&Node<'_>, &Kind)| {
        let mut read = node.inputs.iter().filter_map(Source::register);
        // An operand that is broadcast may well be a reduction of the product.
        let is_full =
            |it: usize| program.facts[it].ty.shape().sizes() == result_shape(program, node);
        let follows = node.product.is_some()
            || (kind.is_formula() && read.clone().any(|it| is_fresh[it]) && read.all(is_full));
        is_fresh[node.outputs.clone()].fill(follows);
        follows
    };
    program.nodes.iter().zip(&roles.kinds).map(follows).collect()
}
