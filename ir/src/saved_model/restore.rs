//! Which entry of the checkpoint restores which variable.
//!
//! The saver's restore op says so: it assigns the results of `RestoreV2` to variables, perhaps in
//! functions that it passes them to. Those nodes are read, and never run.

use super::prune::{ByName, by_name, needed};
use crate::graph::split_tensor_name;
use opsmith_model::{BString, Error, Result, Tensor, bail, ensure};
use opsmith_proto::attr_value::Value;
use opsmith_proto::{GraphDef, NodeDef};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The most `Identity` nodes in a row that are followed. Savers write one.
const MAX_IDENTITIES: usize = 16;

/// A tensor in the checkpoint, or a part of one.
#[derive(Clone)]
pub(super) struct Entry {
    pub key: BString,
    pub part: String,
}

/// What a tensor of the saver is.
#[derive(Clone)]
enum Meaning<'a> {
    Variable(&'a str),
    Entry(Entry),
    Other,
}

/// The saver's nodes in the graph, or in one call of a function.
struct Scope<'a> {
    nodes: ByName<'a>,
    arguments: FxHashMap<&'a str, Meaning<'a>>,
}

/// The entry for each variable's node.
pub(super) fn entries(graph: &GraphDef, restore_op: &str) -> Result<BTreeMap<String, Entry>> {
    let functions = graph.library.iter().flat_map(|library| &library.function);
    let mut uncalled: FxHashMap<_, _> = functions
        .filter_map(|it| it.signature.as_ref().map(|own| (&*own.name, (own, &it.node_def))))
        .collect();
    let nodes = needed(&by_name(&graph.node), [restore_op]);
    ensure!(!nodes.is_empty(), "the saver's node `{restore_op}` is missing");
    let mut scopes = vec![Scope { nodes, arguments: FxHashMap::default() }];
    let mut entries = BTreeMap::new();
    while let Some(scope) = scopes.pop() {
        let restores = scope.restores()?;
        for node in scope.nodes.values() {
            let mut inputs = node.input.iter().map(|input| scope.meaning(input, &restores));
            let callee = if let Some(Value::Func(f)) = node.get("f") { &f.name } else { &node.op };
            if let Some((signature, body)) = uncalled.remove(&**callee) {
                let arguments = signature.input_arg.iter().map(|arg| &*arg.name).zip(inputs);
                scopes.push(Scope { nodes: by_name(body), arguments: arguments.collect() });
            } else if matches!(&*node.op, "AssignVariableOp" | "Assign")
                && let Some(Meaning::Variable(variable)) = inputs.next()
            {
                let Some(Meaning::Entry(entry)) = inputs.next() else {
                    let what = "restoring a variable to a value that the saver computes";
                    return Err(Error::not_implemented(what).within(format_args!("`{variable}`")));
                };
                entries.insert(variable.into(), entry);
            }
        }
    }
    Ok(entries)
}

impl<'a> Scope<'a> {
    /// The tensor that `input` is a copy of.
    fn origin(&self, mut input: &'a str) -> &'a str {
        for _ in 0..MAX_IDENTITIES {
            let copy = self.nodes.get(NodeDef::source(input)).filter(|it| it.op == "Identity");
            let Some(copied) = copy.and_then(|it| it.input.first()) else { break };
            input = copied;
        }
        input
    }

    fn meaning(&self, input: &'a str, restores: &FxHashMap<&str, Vec<Entry>>) -> Meaning<'a> {
        let input = self.origin(input);
        let (name, (_, index)) = (NodeDef::source(input), split_tensor_name(input));
        match self.nodes.get(name).map(|node| &*node.op) {
            Some("VarHandleOp" | "VariableV2" | "Variable") => Some(Meaning::Variable(name)),
            Some(_) => restores.get(name).and_then(|it| it.get(index)).cloned().map(Meaning::Entry),
            None => self.arguments.get(name).cloned(),
        }
        .unwrap_or(Meaning::Other)
    }

    /// The entries that each `RestoreV2` gives.
    fn restores(&self) -> Result<FxHashMap<&'a str, Vec<Entry>>> {
        let entries = |node: &'a NodeDef| {
            let (keys, parts) = (self.strings(node, 1)?, self.strings(node, 2)?);
            let entry = |(key, part): (&BString, &BString)| Entry {
                key: key.clone(),
                part: part.to_string(),
            };
            Ok((&*node.name, keys.data().iter().zip(parts.data()).map(entry).collect()))
        };
        self.nodes.values().filter(|node| node.op == "RestoreV2").copied().map(entries).collect()
    }

    fn strings(&self, node: &'a NodeDef, position: usize) -> Result<Tensor<BString>> {
        let input = node.input.get(position).map(|input| NodeDef::source(self.origin(input)));
        match input.and_then(|name| self.nodes.get(name)?.get("value")) {
            Some(Value::Tensor(strings)) => Tensor::try_from(&**strings)?.typed(),
            _ => bail!("node `{}`: the names that it restores are not constant", node.name),
        }
    }
}
