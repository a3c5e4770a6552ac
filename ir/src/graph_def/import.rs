//! Reading a graph from a GraphDef.

use super::Carried;
use crate::bind::MAX_RESULTS;
use crate::graph::{Kind, Node, split_tensor_name};
use crate::{Attrs, Graph, OpId, Registry};
use opsmith_model::words::{count, hint};
use opsmith_model::{AttrValue, Result, bail, ensure};
use opsmith_proto::{GraphDef, NodeDef};
use rustc_hash::FxHashMap;

/// An input of a node: another node, and which of its results; `None` for a control edge.
type Edge = (usize, Option<usize>);

impl Graph {
    /// Makes a graph from a GraphDef, whose nodes may come in any order.
    ///
    /// An op that is unknown or invalid is kept, for [`Graph::verify`] to report with all others.
    pub fn from_graph_def(graph_def: GraphDef, registry: &Registry) -> Result<Self> {
        let mut nodes = graph_def.node;
        let edges = resolve_edges(&nodes)?;
        let mut results_used = vec![1; nodes.len()];
        for &(node, result) in edges.iter().flatten() {
            results_used[node] = results_used[node].max(result.map_or(0, |result| result + 1));
        }

        let mut graph = Self::new();
        graph.carried = Carried { library: graph_def.library, versions: graph_def.versions };
        let mut kinds = FxHashMap::default();
        let mut ids = vec![None; nodes.len()];
        for index in dependency_order(&nodes, &edges)? {
            let NodeDef { name, op, device, attr, .. } = std::mem::take(&mut nodes[index]);
            let kind = kinds.entry(op).or_insert_with_key(|op| match registry.resolve(op) {
                Ok(def) => Kind::Known(def.clone()),
                Err(error) => Kind::Unknown(op.clone(), error),
            });
            let mut node = Node { name, device, ..Node::new(kind.clone()) };
            graph
                .connect(&mut node, &edges[index], &ids)
                .and_then(|()| read_attrs(attr).map(|attrs| node.attrs = attrs))
                .map_err(|error| error.within(format_args!("node `{}`", node.name)))?;
            ids[index] = Some(graph.push_read(node, results_used[index]));
        }
        Ok(graph)
    }

    fn connect(&self, node: &mut Node, edges: &[Edge], ids: &[Option<OpId>]) -> Result<()> {
        for &(source, result) in edges {
            let source = self.op(ids[source].expect("a node comes after its inputs"))?;
            let Some(result) = result else {
                node.controls.push(source.id());
                continue;
            };
            ensure!(node.controls.is_empty(), "control inputs must come after all others");
            let Some(operand) = source.results().nth(result) else {
                let (name, results) = (source.name(), count(source.results().len(), "result"));
                bail!("there is no input `{name}:{result}`: `{name}` has {results}");
            };
            node.operands.push(operand.id());
        }
        Ok(())
    }
}

fn read_attrs(
    attrs: impl IntoIterator<Item = (String, opsmith_proto::AttrValue)>,
) -> Result<Attrs> {
    let attrs = attrs.into_iter().map(|(name, value)| match AttrValue::try_from(&value) {
        Ok(value) => Ok((name.into(), value)),
        Err(error) => Err(error.within(format_args!("attr `{name}`"))),
    });
    attrs.collect::<Result<_>>().map(Attrs::from_distinct)
}

fn resolve_edges(nodes: &[NodeDef]) -> Result<Vec<Vec<Edge>>> {
    let mut by_name = FxHashMap::default();
    for (index, node) in nodes.iter().enumerate() {
        ensure!(!node.name.is_empty(), "a node of op `{}` has no name", node.op);
        ensure!(
            by_name.insert(&*node.name, index).is_none(),
            "two nodes are called `{}`",
            node.name
        );
    }
    let edge = |node: &NodeDef, input: &str| {
        let (source, result) = match (input.strip_prefix('^'), split_tensor_name(input)) {
            (Some(source), _) => (source, None),
            (None, (source, result)) => (source, Some(result)),
        };
        match by_name.get(source).filter(|_| result < Some(MAX_RESULTS)) {
            Some(&source) => Ok((source, result)),
            None => bail!(
                "node `{}`: there is no input `{input}`{}",
                node.name,
                hint(source, by_name.keys())
            ),
        }
    };
    nodes.iter().map(|node| node.input.iter().map(|input| edge(node, input)).collect()).collect()
}

/// The nodes, each after its inputs and otherwise in the order of the file.
fn dependency_order(nodes: &[NodeDef], edges: &[Vec<Edge>]) -> Result<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        Waiting,
        Placed,
    }
    let mut states = vec![State::Unseen; nodes.len()];
    let mut order = Vec::with_capacity(nodes.len());
    let mut waiting = Vec::new();
    for root in 0..nodes.len() {
        let mut next = Some(root);
        loop {
            match next.map(|node| (node, states[node])) {
                Some((node, State::Unseen)) => {
                    states[node] = State::Waiting;
                    waiting.push((node, edges[node].iter()));
                }
                Some((node, State::Waiting)) => {
                    bail!("node `{}` depends on itself", nodes[node].name)
                }
                Some((_, State::Placed)) | None => {}
            }
            let Some((node, inputs)) = waiting.last_mut() else { break };
            next = inputs.next().map(|edge| edge.0);
            if next.is_none() {
                states[*node] = State::Placed;
                order.push(*node);
                waiting.pop();
            }
        }
    }
    Ok(order)
}
