//! Adding ops and regions to a graph.

use super::{Graph, Kind, OpData, OpId, RegionData, RegionId, Value, ValueData, ValueId};
use crate::bind::segment_attr;
use crate::{Attrs, Bound, Call, Context, Definition, Results, Usage, bind};
use opsmith_model::words::count;
use opsmith_model::{Derivation, Fact, Property, Result, Side, Type, ensure};
use smallvec::SmallVec;

/// An op as it is given to a graph.
#[derive(Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub name: String,
    pub device: String,
    pub operands: SmallVec<[ValueId; 2]>,
    pub controls: Vec<OpId>,
    pub attrs: Attrs,
    pub regions: Vec<RegionId>,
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
    fn apply(&mut self, call: Call<ValueId>) -> Result<Results<ValueId>> {
        let graph = &mut *self.graph;
        let checked =
            graph.check_scope(&call, &self.controls).and_then(|()| graph.facts(&call.operands));
        let bound = call.bind(&checked.map_err(|error| error.within(call.def.full_name()))?)?;
        let name = match &self.name {
            Some(name) => graph.names.admit(name).map(|()| name.clone())?,
            None => graph.names.make_up(&call.def.name),
        };
        let groups = bound.result_groups.clone();
        let node = Node {
            kind: Kind::Known(call.def.into_owned()),
            name,
            device: self.device.clone(),
            operands: call.operands,
            controls: self.controls.clone(),
            attrs: call.attrs,
            regions: call.regions,
        };
        let op = graph.push_bound(node, bound);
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

    /// Makes a region for an op to hold. The ops that `fill` builds go into it, in order.
    pub fn region(
        &mut self,
        arguments: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Result<()>,
    ) -> Result<RegionId> {
        let id = RegionId { graph: self.id, index: self.regions.len() as u32 };
        let parent = self.open.last().copied();
        self.open.push(id);
        let values = arguments.iter().map(|ty| self.push_value(Some(ty.clone().into()), None));
        let arguments: Vec<_> = values.collect();
        self.regions.push(RegionData {
            arguments: arguments.clone(),
            ops: Vec::new(),
            parent,
            is_held: false,
        });
        let filled = fill(self, &arguments);
        self.open.pop();
        filled.map(|()| id)
    }

    /// Checks that all that an op refers to can be seen from where it is built.
    fn check_scope(&self, call: &Call<ValueId>, controls: &[OpId]) -> Result<()> {
        let visible = |region: Option<RegionId>| region.is_none_or(|it| self.open.contains(&it));
        for &operand in &call.operands {
            ensure!(
                visible(self.value_data(operand)?.region),
                "an operand is inside another region"
            );
        }
        for &control in controls {
            ensure!(
                visible(self.op(control)?.parent()),
                "a control edge starts inside another region"
            );
        }
        for (position, &id) in call.regions.iter().enumerate() {
            let region = self.region_data(id)?;
            ensure!(
                !region.is_held && !call.regions[..position].contains(&id),
                "a region is used twice"
            );
            ensure!(region.parent == self.open.last().copied(), "a region was made somewhere else");
        }
        let (found, declared) = (call.regions.len(), &call.def.regions);
        let fixed = declared.iter().filter(|region| !region.variadic).count();
        let fits = found == fixed || (found > fixed && fixed < declared.len());
        ensure!(fits, "takes {}, but has {found}", count(fixed, "region"));
        Ok(())
    }

    /// Adds an op from a file. One that does not bind is kept, with `results` untyped results,
    /// for [`Graph::verify`] to report.
    pub(crate) fn push_read(&mut self, node: Node, results: usize) -> OpId {
        let bound = match (&node.kind, self.facts(&node.operands)) {
            (Kind::Known(def), Ok(operands)) => bind(
                def,
                Usage { operands: &operands, groups: None, attrs: &node.attrs, results: &[] },
            )
            .ok(),
            _ => None,
        };
        match bound {
            Some(bound) => self.push_bound(node, bound),
            None => self.push(node, vec![None; results]),
        }
    }

    fn push_bound(&mut self, mut node: Node, bound: Bound) -> OpId {
        if let Kind::Known(def) = &node.kind {
            node.attrs.retain(|name| !is_implied(def, name, &bound));
        }
        let op = self.push(node, bound.results.into_iter().map(Some));
        self.ops[op.index()].groups = Some((bound.operand_groups, bound.result_groups));
        op
    }

    fn push(&mut self, node: Node, results: impl IntoIterator<Item = Option<Fact>>) -> OpId {
        let id = OpId { graph: self.id, index: self.ops.len() as u32 };
        let parent = self.open.last().copied();
        let first = self.values.len() as u32;
        for fact in results {
            self.push_value(fact, Some(id));
        }
        if let Some(parent) = parent {
            self.regions[parent.index as usize].ops.push(id);
        }
        for region in &node.regions {
            self.regions[region.index as usize].is_held = true;
        }
        self.names.insert(&node.name, id);
        self.ops.push(OpData {
            node,
            results: first..self.values.len() as u32,
            groups: None,
            parent,
        });
        id
    }

    fn push_value(&mut self, fact: Option<Fact>, op: Option<OpId>) -> Value {
        self.values.push(ValueData { fact, op, region: self.open.last().copied() });
        Value::assume(ValueId { graph: self.id, index: self.values.len() as u32 - 1 })
    }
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
