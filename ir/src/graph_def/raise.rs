//! Raising `Switch`, `Merge`, `Enter`, `Exit` and `NextIteration` to `If`, `Case` and `While`.
//!
//! [`scopes`] finds the branch or loop that each node runs in. Then each conditional and loop, from
//! the innermost, has its nodes copied into functions, and one new node calls those. A `Merge` or
//! an `Exit` becomes an `Identity` of that node's result, so its name and its readers stay.

mod branches;
mod loops;
mod net;
mod outline;
mod scopes;

use super::FreshNames;
use crate::Registry;
use crate::graph::dependency_order;
use net::{Callees, Net, Role};
use opsmith_model::{Error, Result, bail};
use opsmith_proto::{FunctionDef, GraphDef, NodeDef};
use scopes::{Construct, Kind, Scope};

/// Leaves the nodes of the graph, or of a function, as they are if they cannot all be raised.
pub(super) fn raise(graph: &mut GraphDef, registry: &Registry) -> Result<()> {
    let is_lowered = |nodes: &[NodeDef]| nodes.iter().any(|node| node.op == "Merge");
    let functions = graph.library.as_mut().map_or(&mut [][..], |library| &mut library.function);
    if !is_lowered(&graph.node) && !functions.iter().any(|it| is_lowered(&it.node_def)) {
        return Ok(());
    }
    let signatures = functions.iter().filter_map(|it| it.signature.clone());
    let callees: Callees = signatures.map(|it| (it.name.clone(), it)).collect();
    let names = callees.keys().map(String::as_str).collect();
    let mut made = Made { names, functions: Vec::new() };
    let mut faults = Vec::new();
    if is_lowered(&graph.node) {
        let net = Net::of_graph(&graph.node, registry, &callees);
        let raised = net.and_then(|net| made.raise(net, |net| net.graph_nodes()));
        faults.extend(raised.map(|nodes| graph.node = nodes).err());
    }
    for function in functions.iter_mut().filter(|it| is_lowered(&it.node_def)) {
        let net = Net::of_function(function, registry, &callees);
        match net.and_then(|net| made.raise(net, |net| net.rewritten(function))) {
            Ok(raised) => *function = raised,
            Err(error) => {
                let name = function.signature.as_ref().map_or("", |it| &it.name);
                faults.push(error.within(format_args!("function `{name}`")));
            }
        }
    }
    if !made.functions.is_empty() {
        graph.library.get_or_insert_default().function.extend(made.functions);
    }
    let explained = |it: Error| it.within("Switch and Merge cannot be raised to If and While");
    Error::all(faults.into_iter().map(explained)).map_or(Ok(()), Err)
}

/// The functions that raising adds to the library.
struct Made {
    names: FreshNames,
    functions: Vec<FunctionDef>,
}

impl Made {
    fn raise<T>(&mut self, mut net: Net<'_>, write: impl Fn(&Net<'_>) -> Result<T>) -> Result<T> {
        let before = self.functions.len();
        let raised = self.replace_constructs(&mut net).and_then(|()| write(&net));
        raised.inspect_err(|_| self.functions.truncate(before))
    }

    fn replace_constructs(&mut self, net: &mut Net<'_>) -> Result<()> {
        let constructs = scopes::assign(net)?;
        // A construct is found after those that enclose it.
        for (id, construct) in constructs.iter().enumerate().rev() {
            let site = Site { constructs: &constructs, id, made: self };
            match construct.kind {
                Kind::Root => {}
                Kind::Branches(count) => branches::raise(net, site, count)?,
                Kind::Loop => loops::raise(net, site)?,
            }
        }
        if let Err(at) = dependency_order(net.nodes.len(), |at| net.forward_sources(at)) {
            bail!(
                "node `{}` lies between two uses of one branch, as in TensorFlow 1's gradient of a \
                 conditional",
                net.name(at)
            );
        }
        Ok(())
    }
}

/// The construct that is being raised.
struct Site<'s> {
    constructs: &'s [Construct],
    id: usize,
    made: &'s mut Made,
}

impl<'s> Site<'s> {
    fn construct(&self) -> &'s Construct {
        &self.constructs[self.id]
    }

    fn scope(&self, branch: usize) -> Scope {
        Scope { construct: self.id, branch }
    }

    /// The construct's own nodes that have this role.
    fn nodes(&self, net: &Net<'_>, role: Role) -> Vec<usize> {
        self.construct().nodes.iter().copied().filter(|&at| net.nodes[at].role == role).collect()
    }
}
