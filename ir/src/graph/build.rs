//! Adding ops to a graph.

use super::executor::GRAPH;
use super::symbols::symbol_in;
use super::{BlockId, Graph, Kind, OpData, OpId, RegionId, Value, ValueData, ValueId};
use crate::bind::segment_attr;
use crate::{Attrs, Bound, Call, Context, Definition, Results};
use opsmith_model::words::count;
use opsmith_model::{Derivation, Fact, Property, Result, Side, ensure};
use smallvec::SmallVec;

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
        let Node { kind, name, attrs, .. } = &mut self.ops[op.index()].node;
        if !name.is_empty() {
            return;
        }
        // A symbol takes no name that a node could want.
        *name = match symbol_in(attrs) {
            Some(symbol) => format!("@{symbol}"),
            None => self.names.make_up(kind.name()),
        };
        self.names.insert(name, op);
    }

    pub(super) fn push_bound(&mut self, mut node: Node, bound: Bound) -> OpId {
        if let Kind::Known(def) = &node.kind {
            node.attrs.retain(|name| !is_implied(def, name, &bound));
        }
        let op = self.push(node, bound.results.into_iter().map(Some));
        self.ops[op.index()].groups = Some((bound.operand_groups, bound.result_groups));
        self.ops[op.index()].is_checked = true;
        op
    }

    pub(super) fn push(
        &mut self,
        node: Node,
        results: impl IntoIterator<Item = Option<Fact>>,
    ) -> OpId {
        let id = OpId { graph: self.id, index: self.ops.len() as u32 };
        let block = self.open.last().copied();
        let first = self.values.len() as u32;
        for fact in results {
            self.push_value(fact, Some(id), block);
        }
        if let Some(block) = block {
            self.blocks[block.index()].ops.push(id);
        }
        for region in &node.regions {
            let region = &mut self.regions[region.index()];
            region.holder = Some(id);
            region.is_dataflow |= node.kind.full_name() == GRAPH;
        }
        let is_named = !node.name.is_empty();
        if is_named {
            self.names.insert(&node.name, id);
        }
        self.declare_symbol(&node, id);
        let results = first..self.values.len() as u32;
        self.ops.push(OpData { node, results, groups: None, block, is_named, is_checked: false });
        id
    }

    pub(super) fn push_value(
        &mut self,
        fact: Option<Fact>,
        op: Option<OpId>,
        block: Option<BlockId>,
    ) -> Value {
        self.values.push(ValueData { fact, written: None, op, block });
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
