//! The second stage of planning: which nodes run as one loop.
//!
//! A node with a body joins the first group that reads it, if that loops over its shape, and its
//! result goes to memory only if a later group reads it too. A cheap node joins them all instead. A
//! group may end in a reduction. A matrix product joins the group that alone reads it, which becomes
//! its epilogue.

use super::Source;
use super::roles::{Kind, Roles};
use super::specialize::{Node, Program};
use crate::Sizes;
use crate::routines::Role;
use crate::task::own_formula;
use opsmith_model::body::{Binary, Formula, Term};
use std::collections::BTreeMap;

/// The most nodes in a group, which bounds the memory that its formula needs.
pub(super) const MAX_MEMBERS: usize = 256;

/// The most groups that compute one cheap node.
const MAX_COPIES: usize = 3;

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
#[derive(Clone, Default)]
struct Readers {
    /// Each group, and whether it reads the register only in its formula. Groups are numbered from
    /// the last to run.
    groups: BTreeMap<usize, bool>,
    is_fetched: bool,
}

/// The groups, in the order in which they run.
pub(super) fn groups(program: &Program<'_>, roles: &Roles) -> Vec<Group> {
    let mut readers = vec![Readers::default(); program.facts.len()];
    let fetched = program.fetched.iter().filter_map(Source::register);
    fetched.for_each(|register| readers[register].is_fetched = true);
    let (follows_product, is_cheap) = (epilogues(program, roles), cheap(program, roles));
    let mut groups: Vec<Group> = Vec::new();
    for (position, node) in program.nodes.iter().enumerate().rev() {
        let (kind, shape) = (&roles.kinds[position], result_shape(program, node));
        let admits = |(&group, &is_in_formula): (&usize, &bool)| {
            let Group { members, shape: own, product, .. } = &groups[group];
            let takes_product = product.is_none() && roles.kinds[members[0]].is_formula();
            let suits = if follows_product[position] { takes_product } else { kind.is_formula() };
            is_in_formula && suits && members.len() < MAX_MEMBERS && *own == shape
        };
        let (mut homes, is_shared) = match &readers[node.outputs.clone()] {
            [Readers { groups: all, is_fetched }] if !node.is_root => {
                let is_copied =
                    is_cheap[position] && !follows_product[position] && all.len() <= MAX_COPIES;
                if is_copied && !is_fetched && all.iter().all(admits) {
                    (all.keys().copied().collect(), false)
                } else {
                    let is_shared = *is_fetched || all.len() > 1;
                    let first = all.last_key_value().filter(|&first| admits(first));
                    let first = first.filter(|_| !is_shared || node.product.is_none());
                    (Vec::from_iter(first.map(|first| *first.0)), is_shared)
                }
            }
            _ => (Vec::new(), true),
        };
        for &home in &homes {
            let Group { members, outputs, product, .. } = &mut groups[home];
            match node.product {
                Some(_) => *product = Some(position),
                None => members.push(position),
            }
            outputs.extend(node.outputs.clone().filter(|_| is_shared));
        }
        if homes.is_empty() {
            let shape = match kind {
                Kind::Role(Role::Reduce(..)) => program.fact(&node.inputs[0]).ty.shape().sizes(),
                _ => shape.filter(|_| kind.is_formula()),
            };
            homes.push(groups.len());
            let outputs = node.outputs.clone().collect();
            groups.push(Group { members: vec![position], outputs, shape, product: None });
        }
        for home in homes {
            let is_in_formula = groups[home].shape.is_some() && node.product.is_none();
            for register in node.inputs.iter().filter_map(Source::register) {
                *readers[register].groups.entry(home).or_insert(true) &= is_in_formula;
            }
        }
    }
    groups.reverse();
    groups
}

/// Whether each node costs less to compute again than to store: it adds, subtracts or multiplies,
/// and its only large operand is in memory anyway.
fn cheap(program: &Program<'_>, roles: &Roles) -> Vec<bool> {
    let mut reads = vec![0; program.facts.len()];
    let read = program.nodes.iter().flat_map(|node| &node.inputs);
    read.filter_map(Source::register).for_each(|register| reads[register] += 1);
    let mut is_stored = vec![true; program.facts.len()];
    let is_cheap = |(node, kind): (&Node<'_>, &Kind)| {
        node.outputs.clone().for_each(|it| is_stored[it] = !kind.is_formula() || reads[it] > 1);
        let (Kind::Body, Some(bound), [(2..)]) = (kind, &node.bound, &reads[node.outputs.clone()])
        else {
            return false;
        };
        let is_large =
            |it: &&Source| program.fact(it).ty.shape().sizes() == result_shape(program, node);
        let large: Vec<_> = node.inputs.iter().filter(is_large).collect();
        let is_simple = |formula: Formula| {
            let terms: Vec<_> = formula.instrs.iter().map(|instr| instr.term).collect();
            matches!(terms[..], [_, _, Term::Binary(Binary::Add | Binary::Sub | Binary::Mul, ..)])
        };
        matches!(large[..], [&Source::Register(register)] if is_stored[register])
            && own_formula(node.def, &bound.attrs).is_ok_and(is_simple)
    };
    program.nodes.iter().zip(&roles.kinds).map(is_cheap).collect()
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
