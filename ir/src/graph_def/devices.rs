//! How nodes ask for devices.

use opsmith_proto::{NodeDef, attr_value::Value};
use rustc_hash::FxHashSet;

/// The attr with which a node asks for the device of others.
const ATTR: &str = "_class";

/// Drops the mentions of nodes that a pass has removed, which TensorFlow would refuse.
pub(super) fn drop_dangling(nodes: &mut [NodeDef]) {
    if !nodes.iter().any(|node| node.attr.contains_key(ATTR)) {
        return;
    }
    let mentions: FxHashSet<_> =
        nodes.iter().map(|node| format!("loc:@{}", node.name).into_bytes()).collect();
    for value in nodes.iter_mut().filter_map(|node| node.attr.get_mut(ATTR)?.value.as_mut()) {
        if let Value::List(list) = value {
            list.s.retain(|it| !it.starts_with(b"loc:@") || mentions.contains(&it[..]));
        }
    }
}

/// A device as every part of TensorFlow reads it. Only Python and MLIR take a bare `cpu`.
pub(super) fn spelled_out(device: &str) -> String {
    match device {
        "cpu" | "gpu" => format!("/device:{}:*", device.to_uppercase()),
        _ => device.into(),
    }
}
