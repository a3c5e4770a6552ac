//! Transforming a graph by copying it, with changes, into a new one.

mod copy;
mod edges;
mod functions;
mod islands;
mod replace;
mod routing;
#[cfg(test)]
mod tests;
mod types;

pub use islands::Islands;
pub use replace::Glue;

use super::{Block, Graph, Op, OpId, RegionId, Value, ValueId};
use crate::{Call, Context, Results};
use opsmith_model::{Result, Type, bail, ensure};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::{SmolStr, format_smolstr};

/// Decides what becomes of each op that a [`Rewriter`] comes to.
pub trait Visitor<'a> {
    /// Deals with an op, or gives `false` to have it copied and the ops in its regions visited.
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool>;

    /// Fills the copy of a block, whose arguments are already mapped.
    fn block(&mut self, rewriter: &mut Rewriter<'a>, block: Block<'a>) -> Result<()> {
        block.ops().try_for_each(|op| rewriter.visit(op, self))
    }
}

impl<'a, F: FnMut(&mut Rewriter<'a>, Op<'a>) -> Result<bool>> Visitor<'a> for F {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        self(rewriter, op)
    }
}

/// The [`Visitor`] that changes nothing.
pub struct Verbatim;

impl<'a> Visitor<'a> for Verbatim {
    fn op(&mut self, _: &mut Rewriter<'a>, _: Op<'a>) -> Result<bool> {
        Ok(false)
    }
}

/// Builds a new graph from a source, op by op, and knows what each value has become.
///
/// Builders take it in a graph's place. The ops that they add get their names once their function,
/// or the whole graph, is complete, so that they take none that a later op of the source has.
pub struct Rewriter<'a> {
    source: &'a Graph,
    target: Graph,
    /// What each value of the source has become.
    values: Vec<Option<ValueId>>,
    /// The values whose copies are written with other types.
    types: FxHashMap<ValueId, Type>,
    /// For each op of the source, the ops to wait for in its place.
    waits: Vec<SmallVec<[OpId; 1]>>,
    /// Whether a control edge starts at each op of the source.
    is_awaited: Vec<bool>,
    is_kept: Vec<bool>,
    /// Whether an op reads each value of the source.
    is_read: Vec<bool>,
    /// The anchor of each of the first new ops.
    anchors: Vec<Option<OpId>>,
    /// The operands, by op and position, that read a value which has yet to be copied.
    early_uses: FxHashMap<ValueId, Vec<(OpId, usize)>>,
    /// The names that new ops would like, where they are free in the end.
    wishes: Vec<(OpId, SmolStr)>,
    /// How many symbols have been made from each stem.
    symbols_tried: FxHashMap<String, usize>,
    /// The function whose body is being inlined.
    inlined: Option<&'a str>,
    glue: Option<Glue>,
}

impl<'a> Rewriter<'a> {
    /// Starts an empty graph that carries what the source's file did.
    pub fn new(source: &'a Graph) -> Self {
        let mut target = Graph { carried: source.carried.clone(), ..Graph::new() };
        target.reserve(source.ops.len());
        Self::onto(source, target)
    }

    /// Goes on building `target`, with ops from `source`.
    pub fn onto(source: &'a Graph, mut target: Graph) -> Self {
        target.names.is_deferred = true;
        let mut is_awaited = vec![false; source.ops.len()];
        let mut is_read = vec![false; source.values.len()];
        for op in source.ops() {
            op.controls().iter().for_each(|control| is_awaited[control.index()] = true);
            op.operands().iter().for_each(|operand| is_read[operand.index()] = true);
        }
        Self {
            source,
            is_read,
            target,
            values: vec![None; source.values.len()],
            types: FxHashMap::default(),
            waits: vec![SmallVec::new(); source.ops.len()],
            is_awaited,
            is_kept: vec![false; source.ops.len()],
            anchors: Vec::new(),
            early_uses: FxHashMap::default(),
            wishes: Vec::new(),
            symbols_tried: FxHashMap::default(),
            inlined: None,
            glue: None,
        }
    }

    /// Visits the ops at the top level of the source, and gives the new graph.
    pub fn run(mut self, visitor: &mut impl Visitor<'a>) -> Result<Graph> {
        self.source.top_level().try_for_each(|op| self.visit(op, visitor))?;
        self.finish()
    }

    /// The new graph.
    pub fn finish(mut self) -> Result<Graph> {
        ensure!(self.early_uses.is_empty(), "an op was dropped, although its result is used");
        self.grant_wishes(0);
        self.target.names.is_deferred = false;
        self.target.make_up_names(0);
        Ok(self.target)
    }

    /// The graph that is read.
    pub fn source(&self) -> &'a Graph {
        self.source
    }

    /// The graph that is built.
    pub fn graph(&mut self) -> &mut Graph {
        &mut self.target
    }

    /// What a value of the source has become.
    pub fn value(&self, old: impl Into<ValueId>) -> Result<Value> {
        let old = old.into();
        self.source.value_data(old)?;
        if let Some(new) = self.values[old.index()] {
            return Ok(Value::assume(new));
        }
        match self.source.producer(old) {
            Ok(op) => bail!("{op} is used, but has not been copied"),
            Err(_) => bail!("a block's argument is used outside its block"),
        }
    }

    /// What these values of the source have become.
    pub fn values(&self, old: impl IntoIterator<Item = impl Into<ValueId>>) -> Result<Vec<Value>> {
        old.into_iter().map(|value| self.value(value)).collect()
    }

    /// What the operands of an op of the source have become.
    pub fn operands(&self, op: Op<'a>) -> Result<Vec<Value>> {
        self.values(op.operands().iter().copied())
    }

    /// From now on, puts `new` wherever the source has `old`.
    pub fn map(&mut self, old: impl Into<ValueId>, new: impl Into<ValueId>) {
        let (old, new) = (old.into(), new.into());
        self.values[old.index()] = Some(new);
        if !self.early_uses.is_empty() {
            for (op, position) in self.early_uses.remove(&old).unwrap_or_default() {
                self.target.set_operand(op, position, new);
            }
        }
    }

    /// Runs `build` with each of `old` mapped to the one of `new` at its position.
    pub fn mapping<T>(
        &mut self,
        old: &[ValueId],
        new: &[Value],
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before: Vec<_> = old.iter().map(|it| self.values[it.index()]).collect();
        old.iter().zip(new).for_each(|(&old, &new)| self.map(old, new));
        let built = build(self);
        old.iter().zip(before).for_each(|(old, before)| self.values[old.index()] = before);
        built
    }

    /// Asks the visitor about an op, and copies it unless the visitor deals with it.
    pub fn visit(&mut self, op: Op<'a>, visitor: &mut (impl Visitor<'a> + ?Sized)) -> Result<()> {
        if visitor.op(self, op)? { Ok(()) } else { self.copy_with(op, visitor).map(drop) }
    }

    /// Like [`Graph::region`].
    pub fn region(
        &mut self,
        arguments: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Result<()>,
    ) -> Result<RegionId> {
        let region = self.target.empty_region()?;
        let entry = self.target.add_block(region, arguments);
        let arguments = self.target.open_block(entry);
        let filled = fill(self, &arguments);
        self.target.close_block();
        filled.map(|()| region)
    }

    /// Whether only edges order the ops that are added now.
    pub fn is_dataflow(&self) -> bool {
        self.target.is_in_dataflow()
    }

    /// Says whether only edges order the ops of the region that is being filled.
    pub fn set_dataflow(&mut self, is_dataflow: bool) {
        self.target.set_dataflow(is_dataflow);
    }

    /// Runs `build` in a namespace of its own, as the body of a function has.
    fn apart<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (outer, wishes) = (self.target.begin_names(), self.wishes.len());
        self.target.names.is_deferred = true;
        let inlined = self.inlined.take();
        let built = build(self);
        self.inlined = inlined;
        self.grant_wishes(wishes);
        self.target.end_names(outer);
        built
    }

    /// Gives a new op the name of an old one, or if that cannot be, one like it.
    fn pass_name(&mut self, old: Op<'a>, new: OpId) {
        let data = &mut self.target.ops[new.index()];
        data.is_named = old.is_named();
        let Some(name) = old.data().name.as_ref().filter(|it| !it.starts_with('@')) else { return };
        match self.inlined {
            Some(function) => self.wishes.push((new, format_smolstr!("{function}/{name}"))),
            None if self.target.names.claim(name, new) => data.name = Some(name.clone()),
            None => self.wishes.push((new, name.clone())),
        }
    }

    fn grant_wishes(&mut self, first: usize) {
        for (op, wish) in self.wishes.drain(first..) {
            let name = &mut self.target.ops[op.index()].name;
            name.get_or_insert_with(|| self.target.names.make_up(&wish, op));
        }
    }
}

impl Context<ValueId> for Rewriter<'_> {
    fn apply(&mut self, call: Call<ValueId>) -> Result<Results<ValueId>> {
        self.target.apply(call)
    }
}
