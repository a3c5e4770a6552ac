//! Leaving out what a signature does not need: the saver, other signatures, training.

use opsmith_proto::attr_value::Value;
use opsmith_proto::{FunctionDefLibrary, GraphDef, NodeDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// The nodes of a graph or a function, by name.
pub(super) type ByName<'a> = FxHashMap<&'a str, &'a NodeDef>;

pub(super) fn by_name(nodes: &[NodeDef]) -> ByName<'_> {
    nodes.iter().map(|node| (&*node.name, node)).collect()
}

/// The nodes that the tensors or nodes in `roots` need.
pub(super) fn needed<'a, 'r>(
    nodes: &ByName<'a>,
    roots: impl IntoIterator<Item = &'r str>,
) -> ByName<'a> {
    let find = |input: &str| nodes.get(NodeDef::source(input)).copied();
    let mut waiting: Vec<_> = roots.into_iter().filter_map(find).collect();
    let mut needed = ByName::default();
    while let Some(node) = waiting.pop() {
        if needed.insert(&node.name, node).is_none() {
            waiting.extend(node.input.iter().filter_map(|input| find(input)));
        }
    }
    needed
}

/// Keeps what `roots` need. The `init` op stays too if it fills a lookup table among that.
pub(super) fn keep<'r>(
    graph: &mut GraphDef,
    roots: impl IntoIterator<Item = &'r str>,
    init: Option<&'r str>,
) {
    let nodes = by_name(&graph.node);
    let (mut kept, for_init) = (needed(&nodes, roots), needed(&nodes, init));
    if for_init.values().any(|it| it.op.contains("Table") && kept.contains_key(&*it.name)) {
        kept.extend(for_init);
    }
    let flags: Vec<_> = graph.node.iter().map(|node| kept.contains_key(&*node.name)).collect();
    retain(&mut graph.node, flags);
    if let Some(library) = &mut graph.library {
        keep_functions(library, &graph.node);
    }
}

fn keep_functions(library: &mut FunctionDefLibrary, nodes: &[NodeDef]) {
    let names = library.function.iter().map(|it| it.signature.as_ref().map_or("", |it| &it.name));
    let bodies: FxHashMap<_, _> = names.clone().zip(&library.function).collect();
    let gradients: FxHashMap<_, _> =
        library.gradient.iter().map(|it| (&*it.function_name, &*it.gradient_func)).collect();
    let mut waiting: Vec<_> = nodes.iter().flat_map(mentions).collect();
    let mut kept = FxHashSet::default();
    while let Some(name) = waiting.pop() {
        if let Some(function) = bodies.get(name).filter(|_| kept.insert(name)) {
            waiting.extend(function.node_def.iter().flat_map(mentions));
            waiting.extend(gradients.get(name));
        }
    }
    let functions = names.map(|name| kept.contains(name)).collect();
    let gradients = library.gradient.iter().map(|it| kept.contains(&*it.function_name)).collect();
    retain(&mut library.function, functions);
    retain(&mut library.gradient, gradients);
    library.registered_gradients.clear();
}

/// The names in a node that may be those of functions.
fn mentions(node: &NodeDef) -> impl Iterator<Item = &str> {
    let functions = node.attr.values().flat_map(|attr| match &attr.value {
        Some(Value::Func(function)) => std::slice::from_ref(&**function),
        Some(Value::List(list)) => &list.func[..],
        _ => &[],
    });
    functions.map(|function| &*function.name).chain([&*node.op])
}

fn retain<T>(items: &mut Vec<T>, flags: Vec<bool>) {
    let mut flags = flags.into_iter();
    items.retain(|_| flags.next() == Some(true));
}
