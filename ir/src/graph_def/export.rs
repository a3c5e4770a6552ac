//! Writing a graph as a GraphDef.

use crate::{Graph, Op};
use opsmith_model::{Result, ensure};
use opsmith_proto::{GraphDef, NodeDef, VersionDef};

/// The GraphDef version of TensorFlow 2.22.1, whose op definitions the built-in ones follow.
const PRODUCER: i32 = 2474;

impl Graph {
    /// The graph as a GraphDef, with every derived and default attr written out.
    pub fn to_graph_def(&self) -> Result<GraphDef> {
        let nodes = self.ops().map(|op| self.node_def(op).map_err(|error| error.within(op)));
        let current = || VersionDef { producer: PRODUCER, ..VersionDef::default() };
        Ok(GraphDef {
            node: nodes.collect::<Result<_>>()?,
            versions: Some(self.carried.versions.clone().unwrap_or_else(current)),
            library: self.carried.library.clone(),
            ..GraphDef::default()
        })
    }

    fn node_def(&self, op: Op<'_>) -> Result<NodeDef> {
        ensure!(op.regions().is_empty() && op.parent().is_none(), "a GraphDef cannot hold regions");
        for ty in op.results().filter_map(|result| self.ty(result).ok()) {
            ensure!(ty.dtype().is_some(), "a GraphDef holds only tensors, not {ty}");
        }
        let operands = op.operands().iter().map(|&operand| {
            let producer = self.producer(operand)?;
            Ok(match producer.position_of(operand) {
                0 => producer.name().into(),
                position => format!("{}:{position}", producer.name()),
            })
        });
        let controls = op.controls().iter().map(|&id| Ok(format!("^{}", self.op(id)?.name())));
        // An op that never bound still has all the attrs that it was read with.
        let attrs = if op.is_bound() { op.attrs()? } else { op.stored_attrs().clone() };
        let attr = attrs.iter().map(|(name, value)| Ok((name.into(), value.try_into()?)));
        Ok(NodeDef {
            name: op.name().into(),
            op: op.op_name().into(),
            input: operands.chain(controls).collect::<Result<_>>()?,
            device: op.device().into(),
            attr: attr.collect::<Result<_>>()?,
            ..NodeDef::default()
        })
    }
}
