//! Naming a graph's inputs and outputs by the keys of a signature.

use crate::graph::split_tensor_name;
use crate::graph_def::FreshNames;
use crate::{Graph, Value};
use opsmith_model::words::commas;
use opsmith_model::{Element, Error, Result, ensure};
use opsmith_proto::attr_value::Value as Attr;
use opsmith_proto::{NodeDef, SignatureDef};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The tensor that each key of a signature names.
#[derive(Clone, Default)]
pub(crate) struct Endpoints {
    inputs: BTreeMap<String, String>,
    outputs: BTreeMap<String, String>,
}

impl Graph {
    /// The keys of the inputs, if the graph is a signature of a [SavedModel](crate::SavedModel).
    pub fn input_keys(&self) -> impl Iterator<Item = &str> {
        self.carried.endpoints.inputs.keys().map(String::as_str)
    }

    /// The keys of the outputs, if the graph is a signature of a [SavedModel](crate::SavedModel).
    pub fn output_keys(&self) -> impl Iterator<Item = &str> {
        self.carried.endpoints.outputs.keys().map(String::as_str)
    }

    /// The input with this key, or else the [value](Graph::value) with this name.
    pub fn input<T: Element>(&self, key: &str) -> Result<Value<T>> {
        self.endpoint(&self.carried.endpoints.inputs, "inputs", key)
    }

    /// The output with this key, or else the [value](Graph::value) with this name.
    pub fn output<T: Element>(&self, key: &str) -> Result<Value<T>> {
        self.endpoint(&self.carried.endpoints.outputs, "outputs", key)
    }

    fn endpoint<T: Element>(
        &self,
        tensors: &BTreeMap<String, String>,
        side: &str,
        key: &str,
    ) -> Result<Value<T>> {
        let name = tensors.get(key).map_or(key, String::as_str);
        let is_there = tensors.is_empty() || self.find_op(split_tensor_name(name).0).is_some();
        ensure!(is_there, "there is no `{key}`; the {side} are {}", commas(tensors.keys()));
        self.value(name)
    }
}

/// Renames each input's placeholder for its key, and adds an `Identity` for each output's. Also
/// gives the new name of each node that was renamed, as those that had such a name are too.
pub(super) fn name(
    nodes: &mut Vec<NodeDef>,
    signature: SignatureDef,
) -> Result<(Endpoints, FxHashMap<String, String>)> {
    let SignatureDef { inputs, outputs, mut defaults, .. } = signature;
    let positions: FxHashMap<_, _> = nodes.iter().map(|it| it.name.clone()).zip(0..).collect();
    for (key, info) in inputs.iter().chain(&outputs) {
        if info.name.is_empty() {
            return Err(Error::not_implemented(format_args!("`{key}`, which is sparse or ragged")));
        }
        let is_there = positions.contains_key(NodeDef::source(&info.name));
        ensure!(is_there, "the signature's `{key}` is `{}`, which is missing", info.name);
    }

    let (mut claimed, mut renamed) = (FreshNames::default(), FxHashMap::default());
    let mut added = Vec::new();
    for (key, info) in &inputs {
        let node: &NodeDef = &nodes[positions[NodeDef::source(&info.name)]];
        if node.op.starts_with("Placeholder") && !renamed.contains_key(&node.name) {
            renamed.insert(node.name.clone(), claimed.fresh(key));
        }
    }
    let mut endpoints = Endpoints::default();
    for (key, info) in outputs {
        let identity = NodeDef::new(claimed.fresh(&key), "Identity", [info.name]);
        endpoints.outputs.insert(key, identity.name.clone());
        added.push(identity.with("T", Attr::Type(opsmith_proto::dtype(info.dtype)? as i32)));
    }
    let others = nodes.iter().map(|it| &it.name).filter(|name| !renamed.contains_key(*name));
    let displaced: FxHashSet<_> = others.filter(|name| !claimed.take(name)).cloned().collect();
    renamed.extend(displaced.into_iter().map(|name| (name.clone(), claimed.fresh(&name))));

    let rename = |input: &mut String| {
        let old = NodeDef::source(input);
        if let Some(new) = renamed.get(old) {
            *input = input.replacen(old, new, 1);
        }
    };
    nodes.iter_mut().for_each(|node| rename(&mut node.name));
    nodes.iter_mut().chain(&mut added).flat_map(|node| &mut node.input).for_each(rename);
    for (key, mut info) in inputs {
        let node: &mut NodeDef = &mut nodes[positions[NodeDef::source(&info.name)]];
        if let Some(value) = defaults.remove(&key).filter(|_| node.op == "Placeholder") {
            let default = NodeDef::new(claimed.fresh(&format!("{key}/default")), "Const", []);
            node.op = "PlaceholderWithDefault".into();
            node.input.insert(0, default.name.clone());
            node.attr.entry("shape".into()).or_insert_with(|| opsmith_proto::AttrValue {
                value: info.tensor_shape.take().map(Attr::Shape),
            });
            let default = default.with("dtype", Attr::Type(value.dtype));
            added.push(default.with("value", Attr::Tensor(Box::new(value))));
        }
        rename(&mut info.name);
        endpoints.inputs.insert(key, info.name);
    }
    nodes.extend(added);
    Ok((endpoints, renamed))
}
