//! Sums and products that scale a stored operand as they read it, and so need no room for the result.

use super::chain::Mode;
use super::lower::{Lowered, Node, operands};
use opsmith_model::body::{Binary, Reg, Term};
use rustc_hash::FxHashMap;

/// Rewrites each `x + y * c` and `x * (y * c)` of floats without its constant, and gives that.
pub fn find(formula: &mut Lowered, inputs: &[Mode]) -> FxHashMap<Reg, u64> {
    let (mut factors, live) = (FxHashMap::default(), formula.live());
    let live: Vec<_> = (0..live.len()).filter(|&reg| live[reg]).collect();
    let mut uses = vec![0; formula.nodes.len()];
    let read = live.iter().flat_map(|&reg| operands(&formula.nodes[reg].term));
    read.chain(formula.outputs.iter().copied()).for_each(|reg| uses[reg] += 1);
    for reg in live {
        let (nodes, Node { dtype, term }) = (&formula.nodes, formula.nodes[reg]);
        let Term::Binary(op @ (Binary::Add | Binary::Mul), left, right) = term else { continue };
        let split = |x: Reg, product: Reg| {
            let Term::Binary(Binary::Mul, y, factor) = nodes[product].term else { return None };
            let Term::Const(bits) = nodes[factor].term else { return None };
            let is_stored = match nodes[y].term {
                Term::Input(input) => inputs[input] != Mode::Splat,
                Term::Const(_) => false,
                _ => uses[y] > 1,
            };
            let is_computed = !operands(&nodes[x].term).is_empty();
            (is_stored && is_computed && uses[product] == 1 && x != y).then_some((x, y, bits))
        };
        let found = split(left, right).or_else(|| split(right, left));
        if let Some((x, y, bits)) = found.filter(|_| dtype.is_float()) {
            formula.nodes[reg].term = Term::Binary(op, x, y);
            factors.insert(reg, bits);
        }
    }
    factors
}
