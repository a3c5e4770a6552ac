//! The initial values of variables, in a form that TensorFlow acts on.
//!
//! In a graph, the value is an attr of the `VarHandleOp`, which TensorFlow would pass over. So in a
//! GraphDef the variable's name goes to a `Merge`, which gives the handle after assigning the
//! value unless the variable has one.

use opsmith_model::DType;
use opsmith_proto::{NodeDef, attr_value::Value};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// The attr of a `VarHandleOp` that holds the value with which its variable is created.
pub(crate) const INITIAL_VALUE: &str = "_initial_value";

/// What comes between the variable's name and that of each node which initializes it.
const INFIX: &str = "/_initializer/";
const PARTS: [&str; 6] = ["handle", "value", "is_set", "switch", "assign", "assigned"];
/// Those that only a variable has whose shape may change.
const OWN_HANDLE_PARTS: [&str; 2] = ["unset", "own_handle"];
const CONTAINER: &str = "opsmith.";

/// Turns each attr into nodes.
pub(super) fn spell_out(nodes: &mut Vec<NodeDef>) {
    let mut added = Vec::new();
    for node in nodes.iter_mut().filter(|node| node.op == "VarHandleOp") {
        let Some(Value::Tensor(tensor)) = node.attr.remove(INITIAL_VALUE).and_then(|it| it.value)
        else {
            continue;
        };
        let [handle, value, is_set, switch, assign, assigned] = parts(&node.name, PARTS);
        let (dtype, resource) = (Value::Type(tensor.dtype), Value::Type(DType::Resource as i32));
        let merge = NodeDef::new(&node.name, "Merge", [assigned.clone(), format!("{switch}:1")]);
        let merge = merge.with("T", resource.clone()).with("N", Value::I(2));
        let mut variable = NodeDef { name: handle.clone(), ..std::mem::replace(node, merge) };
        if container(&variable).is_empty() {
            // One process may load two models whose variables have the same names.
            let hash = FxBuildHasher.hash_one(opsmith_proto::encode(&*tensor));
            variable = variable.with("container", Value::S(format!("{CONTAINER}{hash:x}").into()));
        }
        let mut target = switch.clone();
        // Grappler takes the shape of what is assigned through a handle for that of all its reads.
        if !has_known_shape(&variable) {
            let [unset, own_handle] = parts(&node.name, OWN_HANDLE_PARTS);
            let input = vec![format!("^{unset}")];
            added.extend([
                NodeDef::new(unset, "Identity", [switch.clone()]).with("T", resource.clone()),
                NodeDef { name: own_handle.clone(), input, ..variable.clone() },
            ]);
            target = own_handle;
        }
        added.extend([
            variable,
            NodeDef::new(&value, "Const", [])
                .with("dtype", dtype.clone())
                .with("value", Value::Tensor(tensor)),
            NodeDef::new(&is_set, "VarIsInitializedOp", [handle.clone()]),
            NodeDef::new(&switch, "Switch", [handle, is_set]).with("T", resource.clone()),
            NodeDef::new(&assign, "AssignVariableOp", [target, value]).with("dtype", dtype),
            NodeDef::new(assigned, "Identity", [switch, format!("^{assign}")]).with("T", resource),
        ]);
    }
    nodes.extend(added);
}

/// Undoes [`spell_out`].
pub(super) fn fold(nodes: &mut Vec<NodeDef>) {
    let is_spelled_out =
        |node: &NodeDef| node.op == "Merge" && node.input.iter().all(|it| it.contains(INFIX));
    if !nodes.iter().any(is_spelled_out) {
        return;
    }
    let found = nodes.extract_if(.., |node| node.name.contains(INFIX));
    let mut found: FxHashMap<_, _> = found.map(|node| (node.name.clone(), node)).collect();
    for node in nodes.iter_mut().filter(|node| is_spelled_out(node)) {
        let usual = parts(&node.name, PARTS);
        if usual.iter().all(|part| found.contains_key(part))
            && let [Some(mut variable), Some(mut value), ..] = usual.map(|part| found.remove(&part))
        {
            for part in parts(&node.name, OWN_HANDLE_PARTS) {
                found.remove(&part);
            }
            if container(&variable).starts_with(CONTAINER.as_bytes()) {
                variable.attr.remove("container");
            }
            variable.attr.extend(value.attr.remove("value").map(|it| (INITIAL_VALUE.into(), it)));
            *node = NodeDef { name: std::mem::take(&mut node.name), ..variable };
        }
    }
    nodes.extend(found.into_values());
}

fn parts<const N: usize>(variable: &str, names: [&str; N]) -> [String; N] {
    names.map(|part| format!("{variable}{INFIX}{part}"))
}

fn has_known_shape(variable: &NodeDef) -> bool {
    matches!(variable.get("shape"), Some(Value::Shape(shape))
        if !shape.unknown_rank && shape.dim.iter().all(|dim| dim.size >= 0))
}

fn container(variable: &NodeDef) -> &[u8] {
    if let Some(Value::S(name)) = variable.get("container") { name } else { &[] }
}
