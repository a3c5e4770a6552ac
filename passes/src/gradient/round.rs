//! One round of a loop, and how its variables depend on one another over all rounds.

use super::reverse::{Reverse, Step, open_operands};
use opsmith_ir::{Graph, Op, Value, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

/// One round of the original loop, laid out in the draft.
pub(super) struct Round {
    pub before: Vec<ValueId>,
    pub after: Vec<ValueId>,
    /// Whether each variable is the same in all rounds.
    pub is_invariant: Vec<bool>,
    pub floor: usize,
}

impl Round {
    /// Which variables `outputs` come from, through the `operands` of ops. Those that are
    /// `followed` come in turn from the round before.
    pub fn sources(
        &self,
        draft: &Graph,
        outputs: Vec<ValueId>,
        operands: impl Fn(Op<'_>) -> Vec<ValueId>,
        followed: impl Fn(usize) -> bool,
    ) -> Vec<bool> {
        let positions: FxHashMap<_, _> = self.before.iter().copied().zip(0..).collect();
        let mut seen = FxHashSet::default();
        self.among(&closure(outputs, |value| {
            match (positions.get(&value), draft.producer(value)) {
                (Some(&at), _) if followed(at) => vec![self.after[at]],
                (None, Ok(op)) if value.index() >= self.floor && seen.insert(op.id()) => {
                    operands(op)
                }
                _ => Vec::new(),
            }
        }))
    }

    fn among(&self, values: &FxHashSet<ValueId>) -> Vec<bool> {
        self.before.iter().map(|it| values.contains(it)).collect()
    }
}

impl Reverse<'_> {
    /// Which variables change with the wanted operands, and which of those hand a gradient on.
    pub fn active(&self, step: &Step, round: &Round) -> (Vec<bool>, Vec<bool>) {
        let varied = self.varied_in_any_round(round, &step.wanted);
        let wanted = round.among(&varied);
        let may_carry = |at: usize| wanted[at] && !round.is_invariant[at];
        let is_seeded = |at: usize| may_carry(at) && step.seeds[at].is_some();
        let seeded = (0..wanted.len()).filter(|&at| is_seeded(at)).map(|at| round.after[at]);
        let operands =
            |op: Op<'_>| open_operands(op).into_iter().filter(|it| varied.contains(it)).collect();
        let reached = round.sources(&self.draft, seeded.collect(), operands, may_carry);
        let carried = (0..wanted.len()).map(|at| is_seeded(at) || (may_carry(at) && reached[at]));
        let carried = carried.collect();
        (wanted, carried)
    }

    fn varied_in_any_round(&self, round: &Round, wanted: &[bool]) -> FxHashSet<ValueId> {
        let mut readers = FxHashMap::<_, Vec<_>>::default();
        for op in self.ops_for(round.after.iter().copied(), round.floor) {
            open_operands(op).into_iter().for_each(|it| readers.entry(it).or_default().push(op));
        }
        let mut handed_on = FxHashMap::<_, Vec<_>>::default();
        for (&after, &before) in round.after.iter().zip(&round.before) {
            handed_on.entry(after).or_default().push(before);
        }
        let start = round.before.iter().zip(wanted).filter(|it| *it.1).map(|it| *it.0);
        let mut seen = FxHashSet::default();
        closure(start.collect(), |value| {
            let ops = readers.remove(&value).into_iter().flatten();
            let results = ops.filter(|op| seen.insert(op.id())).flat_map(Op::results);
            let varied = results.map(Value::id).filter(|&it| self.may_vary(it));
            varied.chain(handed_on.remove(&value).unwrap_or_default()).collect()
        })
    }
}

/// These values, and all that `next` leads to from them. It is asked once about each.
fn closure(
    mut pending: Vec<ValueId>,
    mut next: impl FnMut(ValueId) -> Vec<ValueId>,
) -> FxHashSet<ValueId> {
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(next(value));
        }
    }
    found
}
