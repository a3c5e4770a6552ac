//! Choices that test a stored value against a constant, and so need no condition of zeros and ones.

use super::chain::{Code, Mode};
use super::lower::{Lowered, Node};
use crate::reference::Value;
use opsmith_model::DType;
use opsmith_model::body::{Binary, Reg, Term};
use rustc_hash::FxHashMap;

/// How a choice tests its value.
#[derive(Clone, Copy)]
pub struct Pick {
    /// The codes for when the accumulator holds the side for a test that passes, and the other.
    pub codes: [Code; 2],
    /// The bits of the constant.
    pub bound: u64,
}

/// Rewrites each such choice between floats as `Select(passed, failed, tested)`, an order in which
/// a side is computed last.
pub fn find(formula: &mut Lowered, inputs: &[Mode]) -> FxHashMap<Reg, Pick> {
    let (mut picks, live) = (FxHashMap::default(), formula.live());
    for reg in (0..live.len()).filter(|&reg| live[reg]) {
        let (nodes, Node { dtype, term }) = (&formula.nodes, formula.nodes[reg]);
        let Term::Select(condition, x, y) = term else { continue };
        let (test, tested, bits) = match nodes[condition].term {
            Term::Binary(op, a, b) if let Term::Const(bits) = nodes[b].term => (op, a, bits),
            Term::Input(_) | Term::Cast(_) => (Binary::Ne, condition, 0),
            _ => continue,
        };
        let is_splat = matches!(nodes[tested].term, Term::Input(it) if inputs[it] == Mode::Splat);
        if let Some(pick) = Pick::new(dtype, test, bits).filter(|_| !is_splat) {
            let (x, y) = if test == Binary::Ne { (y, x) } else { (x, y) };
            formula.nodes[reg].term = Term::Select(x, y, tested);
            picks.insert(reg, pick);
        }
    }
    picks
}

impl Pick {
    /// `Ne` gives the test for `Eq`.
    fn new(dtype: DType, test: Binary, bits: u64) -> Option<Self> {
        let Value::Float(bound) = Value::from_bits(dtype, bits) else { return None };
        let [below, above] = match dtype {
            DType::F32 => [(bound as f32).next_down().into(), (bound as f32).next_up().into()],
            _ => [bound.next_down(), bound.next_up()],
        };
        let (codes, bound) = match test {
            _ if !bound.is_finite() => return None,
            Binary::Gt => ([Code::KeepAbove, Code::ReplaceAbove], bound),
            Binary::Ge => ([Code::KeepAbove, Code::ReplaceAbove], below),
            Binary::Lt => ([Code::KeepBelow, Code::ReplaceBelow], bound),
            Binary::Le => ([Code::KeepBelow, Code::ReplaceBelow], above),
            Binary::Eq | Binary::Ne => ([Code::KeepEqual, Code::ReplaceEqual], bound),
            _ => return None,
        };
        Some(Self { codes, bound: Value::Float(bound).to_bits(dtype) })
    }
}
