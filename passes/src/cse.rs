//! `cse`

use crate::{Cse, Pass, PassContext};
use opsmith_ir::{AttrValue, BString, Block, Graph, Op, OpId, Result, Rewriter, ValueId, Visitor};
use opsmith_model::{Side, Trait};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::{BuildHasher, Hash, Hasher};

impl Pass for Cse {
    fn run(&self, graph: &Graph, context: &PassContext<'_>) -> Result<Graph> {
        context.rewriter(graph)?.run(&mut Merger::default())
    }
}

/// An op of the source, with its new inputs. Two that are equal give the same results.
struct Expression<'a> {
    op: Op<'a>,
    operands: Vec<ValueId>,
    controls: Vec<OpId>,
    copy: Option<OpId>,
}

impl<'a> Expression<'a> {
    /// `None` for an op that cannot be merged.
    fn of(rewriter: &Rewriter<'a>, op: Op<'a>) -> Option<Self> {
        let is_plain =
            op.results().len() > 0 && op.regions().is_empty() && op.successors().is_empty();
        if !is_plain || op.has_effects() || op.has(Trait::Placeholder) || op.routes_values() {
            return None;
        }
        let operands = op.operands().iter().map(|&it| rewriter.value(it).ok().map(ValueId::from));
        let (mut operands, mut controls) =
            (operands.collect::<Option<Vec<_>>>()?, rewriter.controls(op));
        // With more than two, another order would round differently.
        if operands.len() == 2 && op.has(Trait::Commutative) {
            operands.sort_unstable();
        }
        controls.sort_unstable();
        Some(Self { op, operands, controls, copy: None })
    }
}

impl PartialEq for Expression<'_> {
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.op, other.op);
        let (own, others) = (a.stored_attrs(), b.stored_attrs());
        (&self.operands, &self.controls) == (&other.operands, &other.controls)
            && (a.full_name(), a.device(), a.result_types())
                == (b.full_name(), b.device(), b.result_types())
            && own.iter().count() == others.iter().count()
            && own.iter().all(|(name, value)| others.get(name) == Some(value))
            && a.groups(Side::Input) == b.groups(Side::Input)
    }
}

impl Eq for Expression<'_> {}

impl Hash for Expression<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.op.full_name(), self.op.device(), &self.operands, &self.controls).hash(state);
        self.op.results().for_each(|it| self.op.graph().written_type(it).ok().hash(state));
        let attrs = self
            .op
            .stored_attrs()
            .iter()
            .map(|(name, it)| FxBuildHasher.hash_one((name, digest(it))));
        attrs.fold(0, u64::wrapping_add).hash(state);
    }
}

fn digest(value: &AttrValue) -> u64 {
    match value {
        AttrValue::Tensor(tensor) => {
            FxBuildHasher.hash_one((tensor.bytes(), tensor.elements::<BString>().ok()))
        }
        AttrValue::List(items) => {
            FxBuildHasher.hash_one(items.iter().map(digest).collect::<Vec<_>>())
        }
        AttrValue::Int(int) => *int as u64,
        other => FxBuildHasher.hash_one(other.to_string()),
    }
}

/// The expressions of each open block, outermost first, as far out as the innermost can see.
#[derive(Default)]
struct Merger<'a> {
    outer: Vec<FxHashSet<Expression<'a>>>,
    here: FxHashSet<Expression<'a>>,
}

impl<'a> Visitor<'a> for Merger<'a> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        let Some(expression) = Expression::of(rewriter, op) else { return Ok(false) };
        // An edge cannot leave its block.
        let outer = self.outer.iter().filter(|_| !rewriter.is_ordered(op));
        let twin = outer.chain([&self.here]).find_map(|seen| seen.get(&expression)?.copy);
        match twin {
            Some(twin) => rewriter.merge(op, twin)?,
            None => {
                self.here.insert(Expression { copy: Some(rewriter.copy(op)?), ..expression });
            }
        }
        Ok(true)
    }

    fn block(&mut self, rewriter: &mut Rewriter<'a>, block: Block<'a>) -> Result<()> {
        let may_capture = |op: Op| op.definition().is_ok() && !op.has_trait("IsolatedFromAbove");
        if !block.region().holder().is_some_and(may_capture) {
            let mut apart = Self::default();
            return block.ops().try_for_each(|op| rewriter.visit(op, &mut apart));
        }
        self.outer.push(std::mem::take(&mut self.here));
        block.ops().try_for_each(|op| rewriter.visit(op, self))?;
        self.here = self.outer.pop().unwrap_or_default();
        Ok(())
    }
}
