//! Moves work on broadcast operands out of the main loop, so that it is done once for each value.

use super::lower::{Lowered, operands};
use opsmith_model::body::Term;

/// Below this many positions, another loop costs more than it saves.
const MIN_LEN: usize = 1024;

/// Takes out of `formula` what does not vary along every dimension of `shape`. Gives those parts,
/// each with its smaller shape. The formula then reads their outputs, in order, as further inputs.
pub fn hoist(
    formula: &mut Lowered,
    inputs: &[&[usize]],
    shape: &[usize],
) -> Vec<(Lowered, Vec<usize>)> {
    if shape.iter().product::<usize>() < MIN_LEN {
        return Vec::new();
    }
    // A set of dimensions has a bit for each that is longer than 1. No tensor has 64 such.
    let long: Vec<_> = (0..shape.len()).filter(|&dim| shape[dim] > 1).collect();
    let set_of = |input: &[usize]| {
        let varies = |dim: usize| {
            (dim + input.len()).checked_sub(shape.len()).is_some_and(|at| input[at] > 1)
        };
        long.iter().enumerate().map(|(bit, &dim)| u64::from(varies(dim)) << bit).sum::<u64>()
    };
    let mut sets: Vec<u64> = Vec::new();
    for node in &formula.nodes {
        sets.push(match node.term {
            Term::Input(input) => set_of(inputs[input]),
            term => operands(&term).iter().fold(0, |set, &x| set | sets[x]),
        });
    }

    let (all, live) = (set_of(shape), formula.live());
    let inside = (0..sets.len()).filter(|&reg| live[reg] && sets[reg] == all);
    let read = inside.flat_map(|reg| operands(&formula.nodes[reg].term));
    let mut roots: Vec<_> = read.chain(formula.outputs.iter().copied()).collect();
    roots.retain(|&reg| sets[reg] != all && !operands(&formula.nodes[reg].term).is_empty());
    roots.sort_unstable_by_key(|&reg| (sets[reg], reg));
    roots.dedup();

    let part = |outputs: &[usize]| {
        let mut shape = shape.to_vec();
        for (bit, &dim) in long.iter().enumerate() {
            if sets[outputs[0]] >> bit & 1 == 0 {
                shape[dim] = 1;
            }
        }
        (Lowered { nodes: formula.nodes.clone(), outputs: outputs.to_vec() }, shape)
    };
    let parts = roots.chunk_by(|&a, &b| sets[a] == sets[b]).map(part).collect();
    for (input, &reg) in (inputs.len()..).zip(&roots) {
        formula.nodes[reg].term = Term::Input(input);
    }
    parts
}
