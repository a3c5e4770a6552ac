//! Regions and their blocks.

use super::{Graph, Op, OpId, Typing, Value, ValueId};
use opsmith_model::{Result, Type, bail, ensure};
use smallvec::SmallVec;

/// How many regions may enclose one another.
pub const MAX_NESTING: usize = 64;

/// A list of blocks that an op holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegionId {
    graph: u32,
    index: u32,
}

impl RegionId {
    /// The region's position in its graph.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// A list of ops, with arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId {
    graph: u32,
    index: u32,
}

impl BlockId {
    /// The block's position in its graph.
    pub fn index(self) -> usize {
        self.index as usize
    }
}

#[derive(Clone)]
pub(super) struct RegionData {
    blocks: SmallVec<[BlockId; 2]>,
    /// The block in which the region was made, and where its holder must be.
    pub parent: Option<BlockId>,
    pub holder: Option<OpId>,
    pub is_dataflow: bool,
}

#[derive(Clone)]
pub(super) struct BlockData {
    pub region: RegionId,
    position: usize,
    arguments: SmallVec<[Value; 2]>,
    pub ops: SmallVec<[OpId; 4]>,
}

/// A region in a [`Graph`].
#[derive(Clone, Copy)]
pub struct Region<'a> {
    graph: &'a Graph,
    id: RegionId,
}

impl<'a> Region<'a> {
    #[inline]
    pub(super) fn data(self) -> &'a RegionData {
        &self.graph.regions[self.id.index()]
    }

    /// The id.
    pub fn id(self) -> RegionId {
        self.id
    }

    /// The blocks. The first is the entry.
    pub fn blocks(self) -> impl DoubleEndedIterator<Item = Block<'a>> + ExactSizeIterator + Clone {
        self.data().blocks.iter().map(move |&id| Block::new(self.graph, id))
    }

    /// The op that holds it; `None` until that is built.
    pub fn holder(self) -> Option<Op<'a>> {
        self.data().holder.map(|id| Op::new(self.graph, id))
    }

    /// Whether only data and control edges order its ops, as in a TensorFlow function.
    pub fn is_dataflow(self) -> bool {
        self.data().is_dataflow
    }
}

/// A block in a [`Graph`].
#[derive(Clone, Copy)]
pub struct Block<'a> {
    graph: &'a Graph,
    id: BlockId,
}

impl<'a> Block<'a> {
    pub(super) fn new(graph: &'a Graph, id: BlockId) -> Self {
        Self { graph, id }
    }

    #[inline]
    fn data(self) -> &'a BlockData {
        &self.graph.blocks[self.id.index()]
    }

    /// The id.
    pub fn id(self) -> BlockId {
        self.id
    }

    /// The region that it is in.
    pub fn region(self) -> Region<'a> {
        Region { graph: self.graph, id: self.data().region }
    }

    /// Its position in its region; 0 for the entry.
    pub fn position(self) -> usize {
        self.data().position
    }

    /// The arguments.
    pub fn arguments(self) -> &'a [Value] {
        &self.data().arguments
    }

    /// Which of its arguments a value is.
    pub fn position_of(self, argument: ValueId) -> Option<usize> {
        self.arguments().binary_search_by_key(&argument, |it| it.id()).ok()
    }

    /// The ops, in order.
    pub fn ops(self) -> impl DoubleEndedIterator<Item = Op<'a>> + ExactSizeIterator + Clone {
        self.data().ops.iter().map(move |&id| Op::new(self.graph, id))
    }

    /// The values that its last op passes on.
    pub fn passed(self) -> &'a [ValueId] {
        self.ops().next_back().map_or(&[], Op::operands)
    }
}

impl Graph {
    /// The region with this id. Fails if it is another graph's.
    pub fn region_with(&self, id: RegionId) -> Result<Region<'_>> {
        let is_own = id.graph == self.id && id.index() < self.regions.len();
        ensure!(is_own, "this region is in another graph");
        Ok(Region { graph: self, id })
    }

    /// The block with this id. Fails if it is another graph's.
    pub fn block_with(&self, id: BlockId) -> Result<Block<'_>> {
        let is_own = id.graph == self.id && id.index() < self.blocks.len();
        ensure!(is_own, "this block is in another graph");
        Ok(Block::new(self, id))
    }

    /// Makes a region for an op to hold. The ops that `fill` builds go into it, in order.
    pub fn region(
        &mut self,
        arguments: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Result<()>,
    ) -> Result<RegionId> {
        let region = self.empty_region()?;
        let entry = self.add_block(region, arguments);
        let arguments = self.open_block(entry);
        let filled = fill(self, &arguments);
        self.close_block();
        filled.map(|()| region)
    }

    /// Makes a region with no blocks, such as the `else` of an `if` that has none.
    pub fn empty_region(&mut self) -> Result<RegionId> {
        ensure!(self.open.len() < MAX_NESTING, "regions nest past the limit of {MAX_NESTING}");
        let parent = self.open.last().copied();
        self.regions.push(RegionData {
            blocks: SmallVec::new(),
            parent,
            holder: None,
            is_dataflow: false,
        });
        Ok(RegionId { graph: self.id, index: self.regions.len() as u32 - 1 })
    }

    /// Adds a block to the region that is being filled. [`Graph::enter`] puts ops into it.
    pub fn block(&mut self, arguments: &[Type]) -> Result<BlockId> {
        let Some(current) = self.open.last() else { bail!("a block must be inside a region") };
        Ok(self.add_block(self.blocks[current.index()].region, arguments))
    }

    /// Goes on building at the end of another block of this region, and gives its arguments.
    pub fn enter(&mut self, block: BlockId) -> Result<Vec<Value>> {
        let here = self.open.last().map(|current| self.blocks[current.index()].region);
        let there = self.block_with(block)?.region().id();
        ensure!(Some(there) == here, "this block is not in the region that is being filled");
        self.close_block();
        Ok(self.open_block(block))
    }

    pub(crate) fn add_block(&mut self, region: RegionId, arguments: &[Type]) -> BlockId {
        self.push_block(region, arguments.iter().map(|ty| Some(ty.clone()).into()))
    }

    pub(super) fn push_block(
        &mut self,
        region: RegionId,
        arguments: impl Iterator<Item = Typing>,
    ) -> BlockId {
        let id = BlockId { graph: self.id, index: self.blocks.len() as u32 };
        let arguments = arguments.map(|it| self.push_value(it, None, Some(id))).collect();
        let siblings = &mut self.regions[region.index()].blocks;
        self.blocks.push(BlockData {
            region,
            position: siblings.len(),
            arguments,
            ops: SmallVec::new(),
        });
        siblings.push(id);
        id
    }

    pub(super) fn add_argument(&mut self, block: BlockId, ty: Type) -> Value {
        let argument = self.push_value(Some(ty).into(), None, Some(block));
        self.blocks[block.index()].arguments.push(argument);
        argument
    }

    pub(crate) fn open_block(&mut self, block: BlockId) -> Vec<Value> {
        self.open.push(block);
        self.blocks[block.index()].arguments.to_vec()
    }

    pub(crate) fn close_block(&mut self) {
        self.open.pop();
    }

    /// Whether only edges order the ops that are added now.
    pub(crate) fn is_in_dataflow(&self) -> bool {
        self.open.last().is_none_or(|&block| Block::new(self, block).region().is_dataflow())
    }

    /// Says that only edges order the ops of the region that is being filled.
    pub(crate) fn mark_dataflow(&mut self) {
        self.set_dataflow(true);
    }

    pub(super) fn set_dataflow(&mut self, is_dataflow: bool) {
        if let Some(block) = self.open.last() {
            self.regions[self.blocks[block.index()].region.index()].is_dataflow = is_dataflow;
        }
    }
}
