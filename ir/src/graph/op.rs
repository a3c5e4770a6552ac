//! Looking at one op of a graph.

use super::read::bind_written;
use super::{Block, BlockId, Essence, Graph, Kind, OpData, OpId, RegionId, Value, ValueId};
use crate::bind::{bind_signature, segment_attr};
use crate::{Attrs, Bound, Definition, Embedded, Usage};
use opsmith_model::{AttrKind, AttrValue, Fact, FromAttr, Groups, Result, Shape, Side, Type};
use opsmith_model::{bail, ensure};
use std::fmt;

/// An op in a [`Graph`].
#[derive(Clone, Copy)]
pub struct Op<'a> {
    pub(super) graph: &'a Graph,
    id: OpId,
}

impl<'a> Op<'a> {
    pub(super) fn new(graph: &'a Graph, id: OpId) -> Self {
        Self { graph, id }
    }

    #[inline]
    pub(super) fn data(self) -> &'a OpData {
        &self.graph.ops[self.id.index()]
    }

    #[inline]
    pub(super) fn essence(self) -> &'a Essence {
        &self.data().essence
    }

    /// The id.
    pub fn id(self) -> OpId {
        self.id
    }

    /// The graph that it is in.
    pub fn graph(self) -> &'a Graph {
        self.graph
    }

    /// The name, which no other op of its function, or outside all functions, has.
    pub fn name(self) -> &'a str {
        self.data().name.as_deref().unwrap_or_default()
    }

    /// What the op is, as a GraphDef says it: `MatMul`.
    pub fn op_name(self) -> &'a str {
        self.essence().kind.name()
    }

    /// What the op is, as MLIR says it: `tf.MatMul`.
    #[inline]
    pub fn full_name(self) -> &'a str {
        self.kind().full_name()
    }

    #[inline]
    pub(crate) fn kind(self) -> &'a Kind {
        &self.essence().kind
    }

    pub(crate) fn is_named(self) -> bool {
        self.data().is_named
    }

    pub(crate) fn is_checked(self) -> bool {
        self.data().is_checked
    }

    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        self.data().is_plain
    }

    /// The values of its attrs, unless none of them can name a symbol.
    pub(crate) fn naming_attrs(self) -> impl Iterator<Item = &'a AttrValue> {
        let attrs = (!self.is_plain()).then(|| self.stored_attrs());
        attrs.into_iter().flat_map(Attrs::iter).map(|(_, value)| value)
    }

    pub(crate) fn properties(self) -> &'a [String] {
        &self.essence().properties
    }

    /// How its operands, or its results, divide among the arguments; `None` if it did not bind.
    pub fn groups(self, side: Side) -> Option<&'a Groups> {
        let (operands, results) = self.essence().groups.as_ref()?;
        Some(if side == Side::Input { operands } else { results })
    }

    /// The line of MLIR text that it was read from.
    pub fn line(self) -> Option<u32> {
        self.essence().line
    }

    /// Whether it lacks a definition only because its dialect is not loaded, which MLIR allows.
    pub fn is_opaque(self) -> bool {
        matches!(self.essence().kind, Kind::Opaque(_))
    }

    /// The definition. Fails if the op was read from a file and the registry lacked it.
    pub fn definition(self) -> Result<&'a Definition> {
        match &self.essence().kind {
            Kind::Known(def) => Ok(def),
            Kind::Unknown(_, error) => Err(error.clone()),
            Kind::Opaque(name) => bail!("`{name}` is of a dialect that is not loaded"),
        }
    }

    /// The device; empty if there is none.
    pub fn device(self) -> &'a str {
        &self.essence().device
    }

    /// The operands.
    #[inline]
    pub fn operands(self) -> &'a [ValueId] {
        &self.data().operands
    }

    /// The results.
    #[inline]
    pub fn results(self) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        let graph = self.id.graph;
        self.data().results.clone().map(move |index| Value::assume(ValueId { graph, index }))
    }

    /// The position of one of this op's results.
    pub(crate) fn position_of(self, result: ValueId) -> usize {
        (result.index - self.data().results.start) as usize
    }

    /// The ops that must run before this one.
    #[inline]
    pub fn controls(self) -> &'a [OpId] {
        &self.data().controls
    }

    /// The regions that it holds.
    #[inline]
    pub fn regions(self) -> &'a [RegionId] {
        &self.data().regions
    }

    /// The blocks that it may branch to.
    pub fn successors(self) -> &'a [BlockId] {
        &self.data().successors
    }

    /// The block that it is in; `None` at the top level. Ids rise along a block.
    #[inline]
    pub fn block(self) -> Option<Block<'a>> {
        self.data().block.map(|id| Block::new(self.graph, id))
    }

    /// The region that it is in; `None` at the top level.
    pub fn parent(self) -> Option<RegionId> {
        self.block().map(|block| block.region().id())
    }

    /// The op that holds its region.
    #[inline]
    pub fn holder(self) -> Option<Self> {
        self.block()?.region().holder()
    }

    /// The attrs that are stored: neither derived ones nor defaults.
    #[inline]
    pub fn stored_attrs(self) -> &'a Attrs {
        &self.essence().attrs
    }

    /// Every attr: stored, derived and default, and the sizes of segments.
    pub fn attrs(self) -> Result<Attrs> {
        let (def, bound) = (self.definition()?, self.bind()?);
        let mut attrs = self.stored_attrs().clone();
        for side in [Side::Input, Side::Output] {
            if let Some(name) = segment_attr(def, side) {
                attrs.set(
                    name,
                    bound.groups(side).ranges().map(|it| it.len() as i64).collect::<AttrValue>(),
                );
            }
        }
        for (attr, value) in def.attrs.iter().zip(bound.attrs) {
            value.into_iter().for_each(|value| attrs.set(attr.name.clone(), value));
        }
        Ok(attrs)
    }

    /// Whether the op, and all that it reads, was valid when it was added.
    pub fn is_bound(self) -> bool {
        self.essence().groups.is_some()
    }

    /// Checks the op against its signature. [`Op::findings`] checks the rest of its definition.
    pub fn bind(self) -> Result<Bound> {
        self.bind_as(&self.graph.facts(self.operands())?, Type::clone)
    }

    /// Checks the op with these in the place of its operands, as an executor must.
    pub fn rebind(self, operands: &[Fact]) -> Result<Bound> {
        let (found, wanted) = (operands.len(), self.operands().len());
        ensure!(found == wanted, "`{}` has {wanted} operands, not {found}", self.name());
        let any_shape =
            |ty: &Type| ty.dtype().map_or(ty.clone(), |it| Type::Tensor(it, Shape::UNKNOWN));
        let mut bound = self.bind_as(operands, any_shape)?;
        // A run may give a variable a value of another shape than it declares.
        bound.results.iter_mut().for_each(|result| result.contents = Box::default());
        Ok(bound)
    }

    pub(crate) fn bind_as(
        self,
        operands: &[Fact],
        result_type: fn(&Type) -> Type,
    ) -> Result<Bound> {
        let data = self.essence();
        if data.groups.is_none() && self.line().is_some() {
            let written = self.results().map(|it| self.graph.ty(it).map(result_type));
            let written = written.collect::<Result<Vec<_>>>()?;
            return bind_written(self.definition()?, operands, &data.attrs, &written);
        }
        let values = &self.graph.values[self.data().results.start as usize..];
        let types = |range: std::ops::Range<usize>| {
            values[range]
                .iter()
                .flat_map(|it| &it.typing.fact)
                .map(|fact| result_type(&fact.ty))
                .collect()
        };
        let results =
            data.groups.iter().flat_map(|(_, results)| results.ranges().map(types).enumerate());
        let (results, groups) =
            (&results.collect::<Vec<_>>(), data.groups.as_ref().map(|it| &it.0));
        bind_signature(self.definition()?, Usage { operands, groups, attrs: &data.attrs, results })
    }

    /// Whether this is the op that `def` defines.
    #[inline]
    pub fn is(self, def: &Embedded) -> bool {
        matches!(&self.essence().kind, Kind::Known(own) if own.full_name() == def.full_name())
    }
}

/// What messages call the op: "node `dense/MatMul`", or "line 7".
impl fmt::Display for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line() {
            Some(line) if self.data().is_named => write!(f, "line {line}, node `{}`", self.name()),
            Some(line) => write!(f, "line {line}"),
            None => match (self.symbol(), self.holder().and_then(Op::symbol)) {
                (Some(symbol), _) => write!(f, "`@{symbol}`"),
                (_, Some(function)) => write!(f, "node `{}` of `@{function}`", self.name()),
                _ => write!(f, "node `{}`", self.name()),
            },
        }
    }
}

/// An op that has passed its verifier. Generated views read their parts from it.
#[doc(hidden)]
pub struct Verified<'a> {
    op: Op<'a>,
    def: &'a Definition,
    bound: Bound,
}

impl<'a> Verified<'a> {
    pub fn new(op: Op<'a>, wanted: &'static Embedded) -> Result<Self> {
        let (def, name) = (op.definition()?, wanted.full_name());
        ensure!(op.is(wanted), "{op} is a {}, not a {name}", def.full_name());
        ensure!(def.agrees_with(wanted.get()), "{op} follows another definition of {name}");
        let bound = op.bind().map_err(|error| error.within(op))?;
        for (attr, value) in
            def.attrs.iter().zip(&bound.attrs).filter(|it| it.0.kind != AttrKind::Any)
        {
            if let Some(value @ (AttrValue::Placeholder(_) | AttrValue::Foreign(_))) = value {
                bail!("{op}: attr `{}` is {value}, which has no value yet", attr.name);
            }
        }
        Ok(Self { op, def, bound })
    }

    pub fn operands<T>(&self, group: usize) -> impl Iterator<Item = Value<T>> + use<'a, T> {
        self.op.operands()[self.bound.operand_groups.range(group)]
            .iter()
            .copied()
            .map(Value::assume)
    }

    pub fn results<T>(&self, group: usize) -> impl Iterator<Item = Value<T>> + use<T> {
        let range = self.bound.result_groups.range(group);
        self.op.results().skip(range.start).take(range.len()).map(|it| Value::assume(it.id()))
    }

    pub fn operand<T>(&self, group: usize) -> Value<T> {
        self.operands(group).next().expect("the verifier found one operand")
    }

    pub fn result<T>(&self, group: usize) -> Value<T> {
        self.results(group).next().expect("the verifier found one result")
    }

    pub fn attr<'s, T: FromAttr<'s>>(&'s self, name: &str) -> T {
        self.bound.attr(self.def, name).expect("the verifier checked the attr")
    }
}
