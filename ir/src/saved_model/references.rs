//! Making resource variables of TensorFlow 1's reference variables.
//!
//! Each edge that held a reference holds a handle instead. A node that wants the value reads it
//! for itself, after all else that it waits for, as it did with a reference.

use crate::graph_def::FreshNames;
use opsmith_model::DType;
use opsmith_proto::{NodeDef, attr_value::Value};
use rustc_hash::FxHashMap;

const HANDLE: Value = Value::Type(DType::Resource as i32);

/// What becomes of an op that gives a reference.
enum Change {
    Variable,
    /// It passes a handle on, as this op.
    Forward(String),
    /// It gives the handle after this op has written the variable.
    Write(String),
}

fn change(op: &str) -> Option<Change> {
    Some(match op {
        "VariableV2" | "Variable" => Change::Variable,
        "RefIdentity" | "RefSwitch" | "RefEnter" | "RefExit" | "RefMerge" | "RefNextIteration" => {
            Change::Forward(op.replacen("Ref", "", 1))
        }
        "Assign" | "AssignAdd" | "AssignSub" => Change::Write(format!("{op}VariableOp")),
        "ScatterUpdate" | "ScatterAdd" | "ScatterSub" | "ScatterMul" | "ScatterDiv"
        | "ScatterMin" | "ScatterMax" => Change::Write(format!("Resource{op}")),
        _ => return None,
    })
}

pub(super) fn to_resources(nodes: Vec<NodeDef>) -> Vec<NodeDef> {
    let dtype = |node: &NodeDef| node.dtype("T").max(node.dtype("dtype"));
    let references = nodes.iter().filter(|node| change(&node.op).is_some());
    let dtypes: FxHashMap<_, _> = references.map(|it| (it.name.clone(), dtype(it))).collect();
    if dtypes.is_empty() {
        return nodes;
    }
    let mut names: FreshNames = nodes.iter().map(|node| &*node.name).collect();
    let mut changed = Vec::with_capacity(nodes.len());
    for mut node in nodes {
        let change = change(&node.op);
        let is_test = node.op == "IsVariableInitialized";
        let handles = match node.op == "RefMerge" {
            true => node.input.len(),
            false => usize::from(change.is_some() || is_test),
        };
        let is_reference =
            |input: &str| !input.starts_with('^') && dtypes.contains_key(NodeDef::source(input));
        // A `Merge` does not wait for all its inputs.
        let awaited = node.input.iter().filter(|it| !is_reference(it) && node.op != "Merge");
        let awaited: Vec<_> = awaited.map(|it| format!("^{}", NodeDef::source(it))).collect();
        let mut first_read = None;
        for input in node.input.iter_mut().skip(handles).filter(|it| is_reference(it)) {
            let dtype = Value::Type(dtypes[NodeDef::source(input)]);
            let name = names.fresh(&format!("{}/Read", node.name));
            let handle = std::mem::replace(input, name.clone());
            let mut read = NodeDef::new(&name, "ReadVariableOp", [handle]).with("dtype", dtype);
            match &first_read {
                _ if awaited.is_empty() => {}
                Some(first) => read.input.push(format!("^{first}")),
                None => read.input.extend_from_slice(&awaited),
            }
            first_read.get_or_insert(name);
            changed.push(read);
        }
        let node = match change {
            None if is_test => NodeDef::new(node.name, "VarIsInitializedOp", node.input),
            None => node,
            Some(Change::Variable) => NodeDef { op: "VarHandleOp".into(), ..node },
            Some(Change::Forward(op)) => NodeDef { op, ..node }.with("T", HANDLE),
            Some(Change::Write(op)) => {
                let name = names.fresh(&format!("{}/Write", node.name));
                let inputs = node.input.first().cloned().into_iter().chain([format!("^{name}")]);
                let written = NodeDef::new(&node.name, "Identity", inputs).with("T", HANDLE);
                let dtype = Value::Type(dtype(&node));
                node.attr.retain(|name, _| name == "Tindices");
                changed.push(NodeDef { name, op, ..node }.with("dtype", dtype));
                written
            }
        };
        changed.push(node);
    }
    // These describe the values, and not the handles.
    for node in changed.iter_mut().filter(|node| dtypes.contains_key(&node.name)) {
        node.attr.remove("_output_shapes");
    }
    changed
}
