//! Reading a large GraphDef one node at a time.
//!
//! All its nodes decoded at once take more memory than the graph, and filling that memory takes
//! longer than checking them.

use super::{Edge, Importer};
use crate::graph::split_tensor_name;
use crate::graph_def::raise::raise;
use crate::{Graph, Registry};
use opsmith_model::{Result, ensure};
use opsmith_proto::{Bytes, EncodedNodes, GraphDef, Implies, NodeDef, decode};
use smallvec::SmallVec;

/// The fewest nodes for which streaming repays an attempt that may fail.
const MANY: usize = 4096;

impl Graph {
    /// Like [`Graph::from_graph_def`], for the content of a `.pb` file.
    pub(crate) fn decode_graph_def(bytes: Bytes, registry: &Registry) -> Result<Self> {
        // Decoded whole, a damaged file gets an error in the terms of a GraphDef.
        let whole = || Self::from_graph_def(decode(bytes.clone())?, registry);
        let Ok(EncodedNodes { node: nodes, library, versions }) = decode(bytes.clone()) else {
            return whole();
        };
        let rest = GraphDef { library, versions, ..GraphDef::default() };
        if nodes.len() < MANY {
            let Ok(node) = nodes.into_iter().map(decode).collect() else { return whole() };
            return Self::from_graph_def(GraphDef { node, ..rest }, registry);
        }
        streamed(nodes, rest, registry).or_else(|_| whole())
    }
}

/// Fails unless the nodes are valid and in order, and none needs a look at the others.
fn streamed(nodes: Vec<Bytes>, mut rest: GraphDef, registry: &Registry) -> Result<Graph> {
    raise(&mut rest, registry)?;
    Graph::import_after(rest, registry, |importer| importer.stream(nodes))
}

impl Importer<'_> {
    fn stream(&mut self, nodes: Vec<Bytes>) -> Result<()> {
        self.graph.reserve(nodes.len());
        let mut ids = Vec::with_capacity(nodes.len());
        for bytes in nodes {
            let node: NodeDef = decode(bytes)?;
            node.count_implied(&mut self.implied)?;
            let is_plain = node.op != "Merge";
            ensure!(is_plain && self.graph.may_name(&node.name), "the node depends on others");
            let source = |name| self.graph.op_named(name).map(|op| op.id().index());
            let edges = node.input.iter().map(|input| match input.strip_prefix('^') {
                Some(name) => source(name).map(Edge::Control),
                None => {
                    let (name, index) = split_tensor_name(input);
                    source(name).map(|source| Edge::Result(source, index))
                }
            });
            let edges = edges.collect::<Result<SmallVec<[_; 2]>>>()?;
            let op = self.node(node, &edges, &ids, 1)?;
            ensure!(self.graph.op(op)?.is_bound(), "its readers decide how many results it has");
            ids.push(Some(op));
        }
        Ok(())
    }
}
