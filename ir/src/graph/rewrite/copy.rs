//! Copying an op as it is.

use super::{Rewriter, Verbatim, Visitor};
use crate::graph::{Builtin, Op, OpData, OpId, Region, RegionId, Typing, ValueId};
use opsmith_model::{Result, Type};
use smallvec::SmallVec;

impl<'a> Rewriter<'a> {
    /// Copies an op and all that it holds, even if it is invalid or has no definition.
    ///
    /// Its results keep their written types, while inference learns from the new operands.
    pub fn copy(&mut self, op: Op<'a>) -> Result<OpId> {
        self.copy_with(op, &mut Verbatim)
    }

    /// Like [`Rewriter::copy`], but the visitor decides about the contents of its regions.
    pub fn copy_with(
        &mut self,
        op: Op<'a>,
        visitor: &mut (impl Visitor<'a> + ?Sized),
    ) -> Result<OpId> {
        let mut regions = Vec::new();
        for region in op.held() {
            regions.push(match op.builtin() {
                Some(Builtin::Function) => self.apart(|it| {
                    it.target.names.reserve(region.blocks().map(|it| it.ops().len()).sum());
                    it.copy_region(region, visitor)
                })?,
                Some(Builtin::Module) => self.apart(|it| {
                    let depth = it.target.open.len() + 1;
                    let outer = std::mem::replace(&mut it.target.table_depth, depth);
                    let copied = it.copy_region(region, visitor);
                    it.target.table_depth = outer;
                    copied
                })?,
                _ => self.copy_region(region, visitor)?,
            });
        }
        self.copy_holding(op, regions)
    }

    /// Copies a region, for a new op to hold.
    fn copy_region(
        &mut self,
        old: Region<'a>,
        visitor: &mut (impl Visitor<'a> + ?Sized),
    ) -> Result<RegionId> {
        let region = self.target.empty_region()?;
        let mut blocks = SmallVec::<[_; 1]>::new();
        for block in old.blocks() {
            let typings = block.arguments().iter().map(|it| self.source.typing(it.id()).clone());
            let copy = self.target.push_block(region, typings);
            for (position, old) in block.arguments().iter().enumerate() {
                let new = self.target.block_with(copy)?.arguments()[position];
                self.pass_type(old.id(), new.id());
                self.map(*old, new);
            }
            blocks.push(copy);
        }
        for (block, copy) in old.blocks().zip(blocks) {
            self.target.open.push(copy);
            self.set_dataflow(old.is_dataflow());
            let filled = visitor.block(self, block);
            self.target.close_block();
            filled?;
        }
        Ok(region)
    }

    /// Copies an op, but gives it these regions.
    // Apart from `copy_with`, whose frame is on the stack once for each level of regions.
    #[inline(never)]
    fn copy_holding(&mut self, op: Op<'a>, regions: Vec<RegionId>) -> Result<OpId> {
        let is_early = |value: ValueId| op.graph().values[value.index()].op >= Some(op.id());
        let mut operands = SmallVec::new();
        for &operand in op.operands() {
            operands.push(match is_early(operand) {
                true => self.target.stand_in(self.source.written_type(operand)?.clone()),
                false => self.fitted(op, operand)?,
            });
        }
        let mut successors = Vec::new();
        for &successor in op.successors() {
            let here = self.target.open.last().map(|&it| self.target.block_with(it)).transpose()?;
            let position = self.source.block_with(successor)?.position();
            successors
                .extend(here.and_then(|it| it.region().blocks().nth(position)).map(|it| it.id()));
        }
        let (results, is_checked) = self.results(op, &operands);
        let data = OpData {
            essence: op.data().essence.clone(),
            name: None,
            operands,
            controls: self.awaited(op).collect(),
            regions: SmallVec::from_slice(&regions),
            successors: successors.into(),
            results: 0..0,
            is_checked,
            ..*op.data()
        };
        let new = self.target.push_data(data, results);
        self.pass_name(op, new);
        for (position, &operand) in op.operands().iter().enumerate() {
            if is_early(operand) {
                self.early_uses.entry(operand).or_default().push((new, position));
            }
        }
        for (old, new) in op.results().zip(self.target.op(new)?.results()) {
            self.pass_type(old.id(), new.id());
            self.map(old, new);
        }
        self.waits[op.id().index()] = [new].into();
        Ok(new)
    }

    /// What is known of the results of `op`, given its new operands, and whether it binds.
    fn results(&self, op: Op<'a>, operands: &[ValueId]) -> (SmallVec<[Typing; 1]>, bool) {
        let is_same = |(&old, &new)| self.source.typing(old).fact == self.target.typing(new).fact;
        let are_same = op.operands().iter().zip(operands).all(is_same);
        if op.is_bound()
            && !are_same
            && let Ok(facts) = self.target.facts(operands)
            && let Ok(bound) = op.bind_as(&facts, Type::clone)
        {
            return (self.target.typings(bound.results, operands), true);
        }
        let typings = op.results().map(|it| self.source.typing(it.id()).clone());
        (typings.collect(), are_same && op.is_checked())
    }
}
