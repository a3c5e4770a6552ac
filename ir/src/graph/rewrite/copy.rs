//! Copying an op as it is.

use super::{Rewriter, Verbatim, Visitor};
use crate::graph::{Builtin, Node, Op, OpId, Region, RegionId, ValueId};
use opsmith_model::{Fact, Result, Type};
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
                Some(Builtin::Function) => self.apart(|it| it.copy_region(region, visitor))?,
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
    pub fn copy_region(
        &mut self,
        old: Region<'a>,
        visitor: &mut (impl Visitor<'a> + ?Sized),
    ) -> Result<RegionId> {
        let region = self.target.empty_region()?;
        let mut blocks = Vec::new();
        for block in old.blocks() {
            let types = block.arguments().iter().map(|&it| self.source.written_type(it).cloned());
            let copy = self.target.add_block(region, &types.collect::<Result<Vec<_>>>()?);
            let arguments = self.target.block_with(copy)?.arguments().to_vec();
            for (&old, new) in block.arguments().iter().zip(arguments) {
                self.target.values[new.id().index()].fact =
                    self.source.fact(old.id()).ok().cloned();
                self.pass_type(old.id(), new.id());
                self.map(old, new);
            }
            blocks.push(copy);
        }
        for (block, copy) in old.blocks().zip(blocks) {
            self.target.open_block(copy);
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
    pub fn copy_holding(&mut self, op: Op<'a>, regions: Vec<RegionId>) -> Result<OpId> {
        let old = &op.data().node;
        let is_early = |value| op.graph().producer(value).is_ok_and(|it| it.id() >= op.id());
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
        let node = Node {
            kind: old.kind.clone(),
            name: String::new(),
            device: old.device.clone(),
            operands,
            controls: self.controls(op),
            attrs: old.attrs.clone(),
            regions,
            successors,
            line: old.line,
            properties: old.properties.clone(),
        };
        let (results, is_checked) = self.results(op, &node.operands);
        let new = self.target.push(node, results);
        self.target.ops[new.index()].groups = op.data().groups.clone();
        self.target.ops[new.index()].is_checked = is_checked;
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
    fn results(&self, op: Op<'a>, operands: &[ValueId]) -> (SmallVec<[Option<Fact>; 1]>, bool) {
        let is_same = |(old, new): (&ValueId, &ValueId)| {
            self.source.values[old.index()].fact == self.target.values[new.index()].fact
        };
        let are_same = op.operands().iter().zip(operands).all(is_same);
        if op.is_bound()
            && !are_same
            && let Ok(facts) = self.target.facts(operands)
            && let Ok(bound) = op.bind_as(&facts, Type::clone)
        {
            return (bound.results.into_iter().map(Some).collect(), true);
        }
        let facts = op.results().map(|it| self.source.values[it.id().index()].fact.clone());
        (facts.collect(), are_same && op.is_checked())
    }
}
