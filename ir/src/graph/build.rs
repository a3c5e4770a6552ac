//! Adding ops to a graph.

use super::executor::GRAPH;
use super::symbols::symbol_in;
use super::{BlockId, Builtin, Essence, Graph, Kind, OpData, OpId, RegionId, Typing, Value};
use super::{ValueData, ValueId};
use crate::bind::segment_attr;
use crate::{Attrs, Bound, Call, Context, Definition, Results};
use opsmith_model::words::count;
use opsmith_model::{Derivation, Fact, Groups, Property, Result, Side, ensure};
use smallvec::SmallVec;
use smol_str::format_smolstr;
use std::sync::{Arc, OnceLock};

/// An op as it is given to a graph.
#[derive(Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    /// Empty to have one made up.
    pub name: String,
    pub device: String,
    pub operands: SmallVec<[ValueId; 2]>,
    pub controls: Vec<OpId>,
    pub attrs: Attrs,
    pub regions: Vec<RegionId>,
    pub successors: Vec<BlockId>,
    pub line: Option<u32>,
    /// The attrs that MLIR text gave as properties although no definition declares them.
    pub properties: Box<[String]>,
}

impl Node {
    pub fn new(kind: Kind) -> Self {
        let (name, device, operands, controls, attrs, regions, successors) = Default::default();
        let (line, properties) = Default::default();
        Self {
            kind,
            name,
            device,
            operands,
            controls,
            attrs,
            regions,
            successors,
            line,
            properties,
        }
    }
}

/// A [`Graph`], with the name, device and control edges of the op that is built in it next.
///
/// Pass it to a builder in the graph's place: `.build(&mut graph.named("y"))`.
#[must_use]
pub struct Placement<'a> {
    graph: &'a mut Graph,
    name: Option<String>,
    device: String,
    controls: Vec<OpId>,
}

impl Placement<'_> {
    /// Names the op.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Puts the op on a device.
    pub fn on(self, device: impl Into<String>) -> Self {
        Self { device: device.into(), ..self }
    }

    /// Makes the op run after another.
    pub fn after(mut self, op: OpId) -> Self {
        self.controls.push(op);
        self
    }
}

impl Context<ValueId> for Graph {
    fn apply(&mut self, call: Call<ValueId>) -> Result<Results<ValueId>> {
        self.place().apply(call)
    }
}

impl Context<ValueId> for Placement<'_> {
    fn apply(&mut self, mut call: Call<ValueId>) -> Result<Results<ValueId>> {
        let graph = &mut *self.graph;
        let controls = [&self.controls[..], &graph.take_tokens(&mut call)].concat();
        let checked =
            graph.check_scope(&call, &controls).and_then(|()| graph.facts(&call.operands));
        let bound = call.bind(&checked.map_err(|error| error.within(call.def.full_name()))?)?;
        let name = match &self.name {
            Some(name) => graph.names.admit(name).map(|()| name.clone())?,
            None => String::new(),
        };
        let groups = bound.result_groups.clone();
        let node = Node {
            name,
            device: self.device.clone(),
            operands: call.operands,
            controls,
            attrs: call.attrs,
            regions: call.regions,
            successors: call.successors,
            ..Node::new(Kind::Known(call.def.into_owned()))
        };
        let op = graph.push_bound(node, bound);
        if !graph.names.is_deferred {
            graph.make_up_name(op);
        }
        Ok(Results::new(graph.op(op)?.results().map(Value::id).collect(), groups, op))
    }
}

impl Graph {
    /// Prepares to build an op with a device or control edges.
    pub fn place(&mut self) -> Placement<'_> {
        Placement { graph: self, name: None, device: String::new(), controls: Vec::new() }
    }

    /// Prepares to build an op with this name.
    pub fn named(&mut self, name: impl Into<String>) -> Placement<'_> {
        self.place().named(name)
    }

    /// Checks that all that an op refers to can be seen from where it is built.
    fn check_scope(&self, call: &Call<ValueId>, controls: &[OpId]) -> Result<()> {
        let region = |block: BlockId| self.blocks[block.index()].region;
        let is_open = |block| self.open.iter().any(|&open| region(open) == region(block));
        let visible = |block: Option<BlockId>| block.is_none_or(is_open);
        for &operand in &call.operands {
            ensure!(
                visible(self.value_data(operand)?.block),
                "an operand is inside another region"
            );
        }
        for &control in controls {
            ensure!(
                visible(self.op(control)?.data().block),
                "a control edge starts inside another region"
            );
        }
        for (position, &id) in call.regions.iter().enumerate() {
            let region = self.region_with(id)?.data();
            ensure!(
                region.holder.is_none() && !call.regions[..position].contains(&id),
                "a region is used twice"
            );
            ensure!(region.parent == self.open.last().copied(), "a region was made somewhere else");
        }
        for &successor in &call.successors {
            let here = self.open.last().map(|&block| region(block));
            let there = self.block_with(successor)?.region().id();
            ensure!(Some(there) == here, "a successor is in another region");
        }
        check_holdings(&call.def, call.regions.len(), call.successors.len())
    }

    /// Names an op that was given no name.
    pub(super) fn make_up_name(&mut self, op: OpId) {
        let OpData { essence, name: name @ None, .. } = &mut self.ops[op.index()] else { return };
        // A symbol takes no name that a node could want.
        *name = Some(match symbol_in(&essence.attrs) {
            Some(symbol) => self.names.insert(format_smolstr!("@{symbol}"), op),
            None => self.names.make_up(essence.kind.name(), op),
        });
    }

    pub(super) fn push_bound(&mut self, mut node: Node, bound: Bound) -> OpId {
        if let Kind::Known(def) = &node.kind {
            node.attrs.retain(|name| !is_implied(def, name, &bound));
        }
        let results = self.typings(bound.results, &node.operands);
        self.push_node(node, Some((bound.operand_groups, bound.result_groups)), results)
    }

    /// Adds an op that did not bind.
    pub(super) fn push(
        &mut self,
        node: Node,
        results: impl IntoIterator<Item = Option<Fact>>,
    ) -> OpId {
        self.push_node(node, None, results.into_iter().map(Typing::from))
    }

    /// Makes facts fit to store. Most results share theirs with the op's first operand.
    pub(super) fn typings(&self, facts: Vec<Fact>, operands: &[ValueId]) -> SmallVec<[Typing; 1]> {
        let first = operands.first().and_then(|it| self.typing(*it).fact.as_ref());
        let stored =
            |fact| first.filter(|it| ***it == fact).cloned().unwrap_or_else(|| fact.into());
        facts.into_iter().map(|fact| Typing { fact: Some(stored(fact)), written: None }).collect()
    }

    fn push_node(
        &mut self,
        node: Node,
        groups: Option<(Groups, Groups)>,
        results: impl IntoIterator<Item = Typing>,
    ) -> OpId {
        let Node { kind, name, device, attrs, line, properties, .. } = node;
        let (builtin, is_checked) = (Builtin::named(kind.full_name()), groups.is_some());
        let signature = OnceLock::new();
        let name = (!name.is_empty()).then(|| self.names.insert(name.into(), self.next_op()));
        let essence = Essence { kind, device, attrs, line, properties, groups, signature };
        let data = OpData {
            is_plain: essence.is_plain() && node.regions.is_empty() && node.successors.is_empty(),
            essence: Arc::new(essence),
            is_named: name.is_some(),
            name,
            operands: node.operands,
            controls: SmallVec::from_slice(&node.controls),
            regions: SmallVec::from_slice(&node.regions),
            successors: node.successors.into(),
            results: 0..0,
            block: None,
            builtin,
            is_checked,
        };
        self.push_data(data, results)
    }

    fn next_op(&self) -> OpId {
        OpId { graph: self.id, index: self.ops.len() as u32 }
    }

    /// Puts an op at the end of the open block, with new values as its results.
    pub(super) fn push_data(
        &mut self,
        data: OpData,
        results: impl IntoIterator<Item = Typing>,
    ) -> OpId {
        let (id, block) = (self.next_op(), self.open.last().copied());
        let first = self.values.len() as u32;
        for typing in results {
            self.push_value(typing, Some(id), block);
        }
        if let Some(block) = block {
            self.blocks[block.index()].ops.push(id);
        }
        for region in &data.regions {
            let region = &mut self.regions[region.index()];
            region.holder = Some(id);
            region.is_dataflow |= data.essence.kind.full_name() == GRAPH;
        }
        if !data.is_plain {
            self.declare_symbol(&data.essence.attrs, id);
        }
        self.ops.push(OpData { results: first..self.values.len() as u32, block, ..data });
        id
    }

    pub(super) fn push_value(
        &mut self,
        typing: Typing,
        op: Option<OpId>,
        block: Option<BlockId>,
    ) -> Value {
        self.values.push(ValueData { typing, op, block });
        Value::assume(ValueId { graph: self.id, index: self.values.len() as u32 - 1 })
    }
}

/// Checks the numbers of an op's regions and successors.
pub(crate) fn check_holdings(def: &Definition, regions: usize, successors: usize) -> Result<()> {
    check_count("region", regions, def.regions.iter().map(|it| it.variadic))?;
    check_count("successor", successors, def.successors.iter().map(|it| it.variadic))
}

/// Checks a number of regions or successors, given whether each declared one is variadic.
fn check_count(
    noun: &str,
    found: usize,
    variadic: impl ExactSizeIterator<Item = bool>,
) -> Result<()> {
    let (declared, fixed) = (variadic.len(), variadic.filter(|variadic| !variadic).count());
    let fits = found == fixed || (found > fixed && fixed < declared);
    ensure!(fits, "takes {}, but has {found}", count(fixed, noun));
    Ok(())
}

/// Whether an op's operands and results already hold the attr called `name`.
fn is_implied(def: &Definition, name: &str, bound: &Bound) -> bool {
    let holds = |Derivation { side, group, property }| match property {
        Property::DType => !bound.groups(side).range(group).is_empty(),
        Property::DTypes | Property::Count => true,
        // The result's own shape follows from the attr.
        Property::Shape | Property::Shapes => side == Side::Input,
    };
    let is_segments =
        [Side::Input, Side::Output].iter().any(|&it| segment_attr(def, it) == Some(name));
    is_segments || def.attr(name).is_some_and(|attr| def.derivations(attr).any(holds))
}
