//! Whether each operand is defined wherever its op may run.

use crate::{Block, Op, Region, RegionId, ValueId};
use opsmith_model::{Result, bail, ensure};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The dominator trees of the regions that have been asked about.
#[derive(Default)]
pub(super) struct Dominance(FxHashMap<RegionId, Tree>);

/// For each block that can be reached, an interval that holds those of the blocks it dominates.
struct Tree(Vec<Option<Range<usize>>>);

impl Dominance {
    pub fn check(&mut self, op: Op) -> Result<()> {
        let mut operands = op.operands().iter().enumerate();
        operands.try_for_each(|(position, &value)| self.check_use(op, position, value))
    }

    fn check_use(&mut self, op: Op, position: usize, value: ValueId) -> Result<()> {
        let home = op.graph().block_of(value)?;
        // The op, or the one around it, that is in the value's region.
        let mut user = op;
        while user.parent() != home.map(|block| block.region().id()) {
            let Some(holder) = user.holder() else {
                // A region that no op holds yet is in no program.
                ensure!(user.block().is_some(), "operand {position} is inside another region");
                return Ok(());
            };
            if holder.has_trait("IsolatedFromAbove") {
                let name = holder.full_name();
                bail!("operand {position} is from outside {name}, which is isolated from above");
            }
            user = holder;
        }
        let (Some(home), Some(there)) = (home, user.block()) else { return Ok(()) };
        let is_earlier = || !op.graph().producer(value).is_ok_and(|it| it.id() >= user.id());
        if (home.id() == there.id() && is_earlier()) || is_unordered(home.region()) {
            return Ok(());
        }
        // As in MLIR, anything goes where it can never run.
        if op.block().is_some_and(|own| self.span(own).is_none()) {
            return Ok(());
        }
        ensure!(home.id() != there.id(), "operand {position} is used before it is defined");
        let (outer, inner) = (self.span(home), self.span(there));
        ensure!(
            inner.is_none_or(|inner| outer.is_some_and(|outer| outer.contains(&inner.start))),
            "operand {position} is not defined on every path to this block"
        );
        Ok(())
    }

    fn span(&mut self, block: Block) -> Option<Range<usize>> {
        let region = block.region();
        self.0.entry(region.id()).or_insert_with(|| Tree::of(region)).0[block.position()].clone()
    }
}

/// Whether the ops of a region may use values in any order.
fn is_unordered(region: Region) -> bool {
    let may_be_graph = |op: Op| op.definition().is_err() || op.has_trait("RegionKindInterface");
    region.is_dataflow()
        || (region.blocks().nth(1).is_none()
            && region
                .holder()
                .is_some_and(|op| op.has_trait("HasOnlyGraphRegion") || may_be_graph(op)))
}

impl Tree {
    /// The algorithm of Cooper, Harvey and Kennedy. Blocks are numbered in post-order.
    fn of(region: Region) -> Self {
        let successors: Vec<_> = region.blocks().map(successors).collect();
        let order = post_order(&successors);
        let mut numbers = vec![0; successors.len()];
        order.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
        let mut predecessors = vec![Vec::new(); order.len()];
        for (number, &block) in order.iter().enumerate() {
            successors[block].iter().for_each(|&next| predecessors[numbers[next]].push(number));
        }

        let entry = order.len() - 1;
        let mut parents = vec![None; order.len()];
        parents[entry] = Some(entry);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for block in (0..entry).rev() {
                let known = predecessors[block].iter().copied().filter(|&it| parents[it].is_some());
                let parent = known.reduce(|a, b| common_dominator(&parents, a, b));
                has_changed |= std::mem::replace(&mut parents[block], parent) != parent;
            }
        }

        let parents: Vec<_> = parents.into_iter().flatten().collect();
        let mut sizes = vec![1; order.len()];
        (0..entry).for_each(|block| sizes[parents[block]] += sizes[block]);
        let (mut spans, mut free) = (vec![None; successors.len()], vec![0; order.len()]);
        for block in (0..=entry).rev() {
            let start = free[parents[block]];
            free[parents[block]] += sizes[block];
            free[block] = start + 1;
            spans[order[block]] = Some(start..start + sizes[block]);
        }
        Self(spans)
    }
}

/// The positions of the blocks of its own region that a block may branch to.
fn successors(block: Block) -> Vec<usize> {
    let Some(last) = block.ops().next_back() else { return Vec::new() };
    let targets = last.successors().iter().flat_map(|&id| last.graph().block_with(id));
    targets.filter(|it| it.region().id() == block.region().id()).map(Block::position).collect()
}

fn post_order(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    let mut path = vec![(0, successors[0].iter())];
    is_seen[0] = true;
    while let Some((block, pending)) = path.last_mut() {
        if let Some(&next) = pending.find(|&&next| !is_seen[next]) {
            is_seen[next] = true;
            path.push((next, successors[next].iter()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order
}

fn common_dominator(parents: &[Option<usize>], mut a: usize, mut b: usize) -> usize {
    while a != b {
        let lower = if a < b { &mut a } else { &mut b };
        *lower = parents[*lower].expect("only blocks with a dominator are walked");
    }
    a
}
