//! Turning `tf_executor.Switch` and its like into the nodes that a GraphDef has for them.

use super::{Rewriter, Visitor};
use crate::graph::executor::is_node;
use crate::graph::{Graph, Kind, Node, Op, ValueId};
use opsmith_model::{Error, Result, bail};
use rustc_hash::FxHashMap;

const SOURCE: &str = "NextIteration.Source";
const SINK: &str = "NextIteration.Sink";

impl Graph {
    /// The graph with no op of `tf_executor`, only to be exported; `None` if it has none already.
    pub(crate) fn as_nodes(&self) -> Result<Option<Self>> {
        let flat = self.without_islands()?;
        let graph = flat.as_ref().unwrap_or(self);
        if !graph.ops().any(|op| op.is_executor() && op.routes_values()) {
            return Ok(flat);
        }
        let sinks = graph.ops().filter(|op| op.is_executor() && op.op_name() == SINK);
        let sinks = sinks.filter_map(|sink| Some((*sink.operands().first()?, sink)));
        Rewriter::new(graph).run(&mut Routing { sinks: sinks.collect() }).map(Some)
    }
}

struct Routing<'a> {
    /// The sink that takes each token.
    sinks: FxHashMap<ValueId, Op<'a>>,
}

impl<'a> Visitor<'a> for Routing<'a> {
    fn op(&mut self, rewriter: &mut Rewriter<'a>, op: Op<'a>) -> Result<bool> {
        if !is_node(op.full_name()) {
            return Ok(false);
        }
        if op.op_name() == SINK {
            let source =
                op.operands().first().map(|&token| op.graph().producer(token)).transpose()?;
            for node in source.map_or(Vec::new(), |it| rewriter.waits[it.id().index()].to_vec()) {
                rewriter.target.ops[node.index()].controls = rewriter.controls(op).into();
            }
            return Ok(true);
        }
        let (graph, mut results) = (op.graph(), op.data_results().collect::<Vec<_>>());
        let name = if op.op_name() == SOURCE { "NextIteration" } else { op.op_name() };
        let kind =
            Kind::Unknown(format!("tf.{name}"), Error::invalid("this node is only for export"));
        let mut node = Node {
            device: op.device().into(),
            attrs: op.stored_attrs().clone(),
            controls: rewriter.controls(op),
            ..Node::new(kind)
        };
        node.operands.extend(rewriter.operands(op)?.into_iter().map(ValueId::from));
        if let Some(dtype) = results
            .first()
            .and_then(|&it| graph.ty(it).ok()?.dtype())
            .filter(|_| name != "LoopCond")
        {
            node.attrs.set("T", dtype);
        }
        if name == "Merge" {
            node.attrs.set("N", op.operands().len() as i64);
        }
        let mut back_edge = None;
        if op.op_name() == SOURCE {
            let sink = results.pop().and_then(|token| self.sinks.get(&token.id()));
            let Some(&[_, input]) = sink.map(|it| it.operands()) else {
                bail!("{op}: no sink takes its token")
            };
            node.operands.push(rewriter.target.stand_in(graph.ty(input)?.clone()));
            back_edge = Some(input);
        }
        let new =
            rewriter.target.push(node, results.iter().map(|it| graph.fact(it.id()).ok().cloned()));
        rewriter.pass_name(op, new);
        rewriter.waits[op.id().index()] = [new].into();
        if let Some(input) = back_edge {
            match rewriter.value(input) {
                Ok(input) => rewriter.target.set_operand(new, 0, input.id()),
                Err(_) => rewriter.early_uses.entry(input).or_default().push((new, 0)),
            }
        }
        results
            .into_iter()
            .zip(rewriter.target.op(new)?.results())
            .for_each(|(old, new)| rewriter.map(old, new));
        Ok(true)
    }
}
