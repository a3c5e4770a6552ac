//! Programs: ops, values and regions in arenas.

mod build;
mod closures;
mod copy;
mod effects;
pub(crate) mod executor;
mod file;
mod names;
mod op;
mod order;
mod origins;
mod read;
mod region;
mod rewrite;
mod store;
mod symbols;
mod uses;
mod value;

pub use build::Placement;
pub use closures::{Closed, Closure};
pub use effects::{Handles, Resource};
pub use file::Format;
pub use op::{Op, Verified};
pub use origins::Origins;
pub use region::{Block, BlockId, MAX_NESTING, Region, RegionId};
pub use rewrite::{Glue, Islands, Rewriter, Verbatim, Visitor};
pub use symbols::{Builtin, Signature};
pub use value::{Value, ValueId};

pub(crate) use build::{Node, check_holdings};
pub(crate) use file::{Carried, MAX_FILE_BYTES};
pub(crate) use names::may_follow;
pub(crate) use order::dependency_order;
pub(crate) use store::Kind;
pub(crate) use symbols::symbol_in;

use crate::Attrs;
use names::Names;
use opsmith_model::words::{count, hint};
use opsmith_model::{DType, Element, Error, Fact, Result, Type, bail, ensure};
use region::{BlockData, RegionData};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::sync::atomic::{AtomicU32, Ordering};
use store::{Essence, OpData, Typing, ValueData};

/// A program: the contents of an MLIR module, or a GraphDef with its library.
///
/// At the top level only data and control edges order the ops, and every op comes after those
/// whose results it reads or that it must follow. An op comes after the ops in its regions.
#[derive(Clone)]
pub struct Graph {
    /// Tells this graph's ids from those of others.
    id: u32,
    ops: Vec<OpData>,
    values: Vec<ValueData>,
    regions: Vec<RegionData>,
    blocks: Vec<BlockData>,
    /// The blocks under construction, outermost first.
    open: Vec<BlockId>,
    /// How many of those lead to the module in which new functions go.
    table_depth: usize,
    /// The first op with each `sym_name` in each region; `None` is the top level.
    symbols: FxHashMap<Option<RegionId>, FxHashMap<SmolStr, OpId>>,
    names: Names,
    pub(crate) carried: Carried,
}

/// An op in a [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OpId {
    graph: u32,
    index: u32,
}

impl OpId {
    /// The op's position in its graph.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

impl Default for Graph {
    fn default() -> Self {
        Self::new()
    }
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        static GRAPHS: AtomicU32 = AtomicU32::new(0);
        let (ops, values, regions, blocks, open, symbols, names, carried) = Default::default();
        Self {
            id: GRAPHS.fetch_add(1, Ordering::Relaxed),
            ops,
            values,
            regions,
            blocks,
            open,
            table_depth: 0,
            symbols,
            names,
            carried,
        }
    }

    /// Every op, those in regions included, in order.
    pub fn ops(&self) -> impl DoubleEndedIterator<Item = Op<'_>> + ExactSizeIterator {
        (0..self.ops.len() as u32).map(|index| Op::new(self, OpId { graph: self.id, index }))
    }

    /// The ops that are in no region, in order.
    pub fn top_level(&self) -> impl DoubleEndedIterator<Item = Op<'_>> {
        self.ops().filter(|op| op.block().is_none())
    }

    /// The op with this id. Fails if it is another graph's.
    #[inline]
    pub fn op(&self, id: OpId) -> Result<Op<'_>> {
        ensure!(id.graph == self.id && id.index() < self.ops.len(), "this op is in another graph");
        Ok(Op::new(self, id))
    }

    /// The op with this name. The ops in a function have names of their own, which are not found.
    pub fn op_named(&self, name: &str) -> Result<Op<'_>> {
        match self.names.get(name) {
            Some(id) => Ok(Op::new(self, id)),
            None => bail!("there is no node `{name}`{}", hint(name, self.names.all())),
        }
    }

    pub(crate) fn find_op(&self, name: &str) -> Option<OpId> {
        self.names.get(name)
    }

    /// The op that gives `value`.
    pub fn producer(&self, value: impl Into<ValueId>) -> Result<Op<'_>> {
        match self.value_data(value.into())?.op {
            Some(id) => Ok(Op::new(self, id)),
            None => bail!("this value is a block's argument"),
        }
    }

    /// The value called `node` or `node:index`. Fails if its dtype is not `T`.
    pub fn value<T: Element>(&self, name: &str) -> Result<Value<T>> {
        let (node, index) = split_tensor_name(name);
        let mut results = self.op_named(node)?.results();
        let len = results.len();
        match results.nth(index) {
            Some(value) => {
                self.typed(value).map_err(|error| error.within(format_args!("`{name}`")))
            }
            None => bail!("there is no `{name}`: `{node}` has {}", count(len, "result")),
        }
    }

    /// The name of a result: `node:index`.
    pub fn value_name(&self, value: impl Into<ValueId>) -> Result<String> {
        let value = value.into();
        let op = self.producer(value)?;
        Ok(format!("{}:{}", op.name(), op.position_of(value)))
    }

    /// Moves a value's dtype into its Rust type. Fails if it is not `T`.
    pub fn typed<T: Element>(&self, value: impl Into<ValueId>) -> Result<Value<T>> {
        let value = value.into();
        if let Some(wanted) = T::DTYPE {
            let ty = self.ty(value)?;
            ensure!(ty.dtype() == Some(wanted), "expected a tensor of {wanted}, found {ty}");
        }
        Ok(Value::assume(value))
    }

    /// A value's inferred type. Fails if its op does not verify.
    pub fn ty(&self, value: impl Into<ValueId>) -> Result<&Type> {
        self.fact(value.into()).map(|fact| &fact.ty)
    }

    /// A value's type as its program wrote it, of which [`Graph::ty`] may know more.
    pub fn written_type(&self, value: impl Into<ValueId>) -> Result<&Type> {
        let value = value.into();
        self.value_data(value)?.typing.written.as_deref().map_or_else(|| self.ty(value), Ok)
    }

    /// The block that has `value` as an argument or holds its op; `None` at the top level.
    pub fn block_of(&self, value: impl Into<ValueId>) -> Result<Option<Block<'_>>> {
        Ok(self.value_data(value.into())?.block.map(|id| Block::new(self, id)))
    }

    /// The number of values, which bounds [`ValueId::index`].
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// All that inference knows of a value. Fails if its op does not verify.
    pub fn fact(&self, value: ValueId) -> Result<&Fact> {
        match &self.value_data(value)?.typing.fact {
            Some(fact) => Ok(fact),
            None => bail!("`{}` has no type, as its op does not verify", self.value_name(value)?),
        }
    }

    /// Whether a value is the handle of a resource, such as a variable.
    pub fn is_handle(&self, value: impl Into<ValueId>) -> bool {
        self.ty(value).is_ok_and(|ty| ty.dtype() == Some(DType::Resource))
    }

    /// All that inference knows of each of these values.
    pub fn facts(&self, values: &[ValueId]) -> Result<SmallVec<[Fact; 3]>> {
        values.iter().map(|&value| self.fact(value).cloned()).collect()
    }

    #[inline]
    fn value_data(&self, value: ValueId) -> Result<&ValueData> {
        let data = self.values.get(value.index()).filter(|_| value.graph == self.id);
        data.ok_or_else(|| Error::invalid("this value is in another graph"))
    }

    /// What is known of one of this graph's own values.
    fn typing(&self, value: ValueId) -> &Typing {
        &self.values[value.index()].typing
    }

    /// Puts an op on a device.
    pub fn set_device(&mut self, op: OpId, device: &str) -> Result<()> {
        self.op(op)?;
        device.clone_into(&mut self.ops[op.index()].essence_mut().device);
        Ok(())
    }

    /// The attrs of an op, to change. [`Graph::verify`] tells whether the op is still valid.
    pub fn attrs_mut(&mut self, op: OpId) -> Result<&mut Attrs> {
        self.op(op)?;
        let data = &mut self.ops[op.index()];
        (data.is_checked, data.is_plain) = (false, false);
        let essence = data.essence_mut();
        essence.signature.take();
        Ok(&mut essence.attrs)
    }
}

/// The node and the position of the result in `node` or `node:index`.
pub(crate) fn split_tensor_name(name: &str) -> (&str, usize) {
    let indexed = name.rsplit_once(':').and_then(|(node, index)| Some((node, index.parse().ok()?)));
    indexed.unwrap_or((name, 0))
}
