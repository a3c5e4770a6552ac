//! Reading the nodes of a GraphDef, or of one of its functions.

mod edges;
mod stream;

use crate::graph::{Kind, Node, dependency_order};
use crate::{Attrs, Builtin, Graph, Op, OpId, Registry, ValueId};
use edges::{Arguments, Edge, Sources};
use opsmith_model::input::Implied;
use opsmith_model::words::count;
use opsmith_model::{AttrValue, Error, FuncRef, Result, Side, Type, bail, ensure};
use opsmith_proto::{GraphDef, Implies, NodeDef};
use rustc_hash::FxHashMap;

/// The results and operands that any file may have, and what each node and each input adds to that.
/// One number or one name can stand for thousands.
const VALUES: usize = 1 << 20;
const VALUES_PER_PART: usize = 16;

impl Graph {
    /// Makes a graph of the nodes and functions just as they are.
    pub(super) fn import(graph_def: GraphDef, registry: &Registry) -> Result<Self> {
        Self::import_after(graph_def, registry, |_| Ok(()))
    }

    /// Like [`Graph::import`], but lets `first` add nodes once the functions are declared.
    fn import_after(
        graph_def: GraphDef,
        registry: &Registry,
        first: impl FnOnce(&mut Importer) -> Result<()>,
    ) -> Result<Self> {
        let (graph, kinds, callees, mut implied) = Default::default();
        graph_def.count_implied(&mut implied)?;
        let mut importer =
            Importer { graph, registry, kinds, callees, implied, values_left: VALUES };
        let library = graph_def.library.unwrap_or_default();
        importer.declare_functions(&library);
        first(&mut importer)?;
        importer.nodes(graph_def.node, None, &[])?;
        let library = importer.library(library)?;
        let mut graph = importer.graph;
        graph.make_up_names(0);
        (graph.carried.library, graph.carried.versions) = (library, graph_def.versions);
        Ok(graph)
    }
}

pub(super) struct Importer<'a> {
    pub graph: Graph,
    registry: &'a Registry,
    kinds: FxHashMap<String, Kind>,
    /// The names and types of the results of each function, whose name a node may have as its op.
    pub callees: FxHashMap<String, Vec<(String, Type)>>,
    implied: Implied,
    values_left: usize,
}

impl Importer<'_> {
    /// Adds nodes: those of a function if there are `arguments`. Gives a `return` of `returned`.
    pub fn nodes(
        &mut self,
        mut nodes: Vec<NodeDef>,
        arguments: Option<&Arguments>,
        returned: &[String],
    ) -> Result<Node> {
        let inputs: Vec<_> = nodes.iter_mut().map(|node| std::mem::take(&mut node.input)).collect();
        let sources = Sources::new(&nodes, arguments)?;
        let edges = nodes.iter().zip(&inputs).map(|(node, inputs)| {
            sources
                .edges(inputs)
                .map_err(|error| error.within(format_args!("node `{}`", node.name)))
        });
        let (edges, returned) = (edges.collect::<Result<Vec<_>>>()?, sources.edges(returned)?);
        let order =
            dependency_order(nodes.len(), |at| edges[at].iter().filter_map(|it| it.source()))
                .map_err(|at| {
                    Error::invalid(format_args!("node `{}` depends on itself", nodes[at].name))
                })?;
        let mut results_used = vec![1; nodes.len()];
        for &edge in edges.iter().flatten().chain(&returned) {
            if let Edge::Result(node, index) | Edge::Output(node, _, Some(index)) = edge {
                results_used[node] = results_used[node].max(index + 1);
            }
        }

        self.graph.reserve(nodes.len());
        let mut ids = vec![None; nodes.len()];
        for at in order {
            let node = std::mem::take(&mut nodes[at]);
            ids[at] = Some(self.node(node, &edges[at], &ids, results_used[at])?);
        }
        let mut end = Builtin::Return.node();
        self.connect(&mut end, &returned, &ids).map(|()| end)
    }

    /// Adds one node. If it is invalid, it has as many results as are used.
    fn node(
        &mut self,
        NodeDef { name, op, device, attr, .. }: NodeDef,
        edges: &[Edge],
        ids: &[Option<OpId>],
        results_used: usize,
    ) -> Result<OpId> {
        let results = self.callees.get(&op).map(|it| it.iter().map(|it| it.1.clone()).collect());
        let kind = if results.is_some() { Builtin::LegacyCall.node().kind } else { self.kind(&op) };
        let mut node = Node { name, device, ..Node::new(kind) };
        self.connect(&mut node, edges, ids)
            .and_then(|()| read_attrs(attr).map(|attrs| node.attrs = attrs))
            .map_err(|error| error.within(format_args!("node `{}`", node.name)))?;
        let id = match results {
            Some(results) => {
                node.attrs.set("f", FuncRef::from(&*op));
                self.graph.push_written(node, results)
            }
            None => self.graph.push_read(node, results_used),
        };
        let op = self.graph.op(id)?;
        count_values(&mut self.values_left, op.results().len())
            .map_err(|error| error.within(format_args!("node `{}`", op.name())))?;
        Ok(id)
    }

    fn kind(&mut self, op: &str) -> Kind {
        if let Some(kind) = self.kinds.get(op) {
            return kind.clone();
        }
        let kind = match self.registry.resolve(op) {
            Ok(def) => Kind::Known(def.clone()),
            Err(error) => Kind::Unknown(format!("tf.{op}"), error),
        };
        self.kinds.insert(op.into(), kind.clone());
        kind
    }

    fn connect(&mut self, node: &mut Node, edges: &[Edge], ids: &[Option<OpId>]) -> Result<()> {
        let op = |source: usize| self.graph.op(ids[source].expect("a node comes after its inputs"));
        for &edge in edges {
            let is_control = matches!(edge, Edge::Control(_));
            ensure!(
                is_control || node.controls.is_empty(),
                "control inputs must come after all others"
            );
            match edge {
                Edge::Control(source) => node.controls.push(op(source)?.id()),
                Edge::Argument(value) => node.operands.push(value),
                Edge::Result(source, index) => node.operands.push(result(op(source)?, index)?),
                Edge::Output(source, output, index) => {
                    let source = op(source)?;
                    let positions = self.positions(source, output, index)?;
                    count_values(&mut self.values_left, positions.len())?;
                    for position in positions {
                        node.operands.push(result(source, position)?);
                    }
                }
            }
        }
        Ok(())
    }

    /// The results of `op` that `node:output:index` stands for.
    fn positions(
        &self,
        op: Op,
        output: &str,
        index: Option<usize>,
    ) -> Result<std::ops::Range<usize>> {
        let name = op.name();
        let group = match (op.builtin(), op.definition(), op.groups(Side::Output)) {
            (Some(_), ..) => self.output_of_call(op, output).map(|at| at..at + 1),
            (_, Ok(def), Some(groups)) => {
                def.outputs.iter().position(|it| it.name == output).map(|at| groups.range(at))
            }
            // The verifier reports this op, and no result of it has a type to get wrong.
            _ => Some(0..op.results().len()),
        };
        let Some(group) = group else { bail!("`{name}` has no output `{output}`") };
        let Some(index) = index else { return Ok(group) };
        ensure!(index < group.len(), "`{name}:{output}` holds {}", count(group.len(), "value"));
        Ok(group.start + index..group.start + index + 1)
    }

    fn output_of_call(&self, call: Op, output: &str) -> Option<usize> {
        let AttrValue::Func(callee) = call.stored_attrs().get("f")? else { return None };
        self.callees.get(&callee.name)?.iter().position(|(name, _)| name == output)
    }
}

/// Counts the values that one node or input stands for.
fn count_values(left: &mut usize, values: usize) -> Result<()> {
    let Some(rest) = (*left + VALUES_PER_PART).checked_sub(values) else {
        bail!(
            "results and operands are past the limit of {VALUES}, plus {VALUES_PER_PART} for each \
             node and input"
        );
    };
    *left = rest;
    Ok(())
}

fn result(op: Op, index: usize) -> Result<ValueId> {
    let Some(value) = op.results().nth(index) else {
        let (name, results) = (op.name(), count(op.results().len(), "result"));
        bail!("there is no input `{name}:{index}`: `{name}` has {results}");
    };
    Ok(value.id())
}

pub(super) fn read_attrs(
    attrs: impl IntoIterator<Item = (String, opsmith_proto::AttrValue)>,
) -> Result<Attrs> {
    let attrs = attrs.into_iter();
    let mut read = Vec::with_capacity(attrs.size_hint().0);
    for (name, value) in attrs {
        let value = AttrValue::try_from(&value)
            .map_err(|error| error.within(format_args!("attr `{name}`")))?;
        read.push((name.into(), value));
    }
    Ok(Attrs::from_distinct(read))
}
