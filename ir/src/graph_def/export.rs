//! Writing a graph as a GraphDef.

use super::function_attrs::{self, ENTRY, input_names, output_names, tensor_names};
use crate::graph::split_tensor_name;
use crate::{Attrs, Block, Builtin, Graph, Op, OpId, ValueId};
use opsmith_model::{AttrValue, DType, Result, Side, Trait, Type, bail, ensure};
use opsmith_proto::{FunctionDef, GradientDef, GraphDef, NodeDef, OpDef, op_def::ArgDef};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

impl Graph {
    /// The graph as a GraphDef, with every derived and default attr written out.
    ///
    /// Functions go into the library, but for the [entry function](Graph::entry_function): its
    /// body becomes the nodes, with a `Placeholder` for each argument.
    pub fn to_graph_def(&self) -> Result<GraphDef> {
        if let Some(flat) = self.as_nodes()? {
            return flat.to_graph_def();
        }
        let entry = self.entry_function();
        let mut node = match entry {
            Some(entry) => entry_nodes(self, entry)?,
            None => {
                let nodes = self.top_level().filter(|op| op.builtin() != Some(Builtin::Function));
                let scope = Scope::top_level(self);
                nodes.map(|op| scope.node_def(op, None)).collect::<Result<_>>()?
            }
        };
        super::devices::drop_dangling(&mut node);
        super::initial_values::spell_out(&mut node);
        let mut library = self.carried.library.clone().unwrap_or_default();
        let calls = self.ops().filter(|op| op.full_name() == "tf.StatefulPartitionedCall");
        let called: FxHashSet<_> = calls.flat_map(Op::references).collect();
        for op in self.functions().filter(|op| entry.is_none_or(|entry| entry.id() != op.id())) {
            let is_called = op.symbol().is_some_and(|name| called.contains(name));
            library.function.push(function_def(self, op, is_called)?);
            library.gradient.extend(function_attrs::gradient(op).map(|gradient| GradientDef {
                function_name: op.symbol().unwrap_or_default().into(),
                gradient_func: gradient.into(),
            }));
        }
        let library = (library != Default::default()).then_some(library);
        Ok(GraphDef {
            node,
            library,
            versions: Some(self.carried.versions()),
            ..GraphDef::default()
        })
    }

    /// In a program of nothing but functions, the one to run: the public one that is called
    /// `main`, or else that TensorFlow marked with `tf.entry_function`.
    pub fn entry_function(&self) -> Option<Op<'_>> {
        if self.top_level().any(|op| op.builtin() != Some(Builtin::Function)) {
            return None;
        }
        let is_public = |op: &Op| op.is_public();
        let marked =
            || self.functions().filter(is_public).find(|op| op.stored_attrs().get(ENTRY).is_some());
        self.symbol(None, "main").filter(is_public).or_else(marked)
    }
}

/// How the nodes of the graph, or of one function, name one another.
struct Scope<'a> {
    graph: &'a Graph,
    /// The body of the function.
    body: Option<Block<'a>>,
    /// Whether inputs are written `node:output:index`, as in a FunctionDef.
    is_library: bool,
    arguments: FxHashMap<ValueId, String>,
    /// The nodes whose own names an argument or result has taken.
    renamed: FxHashMap<OpId, String>,
}

impl<'a> Scope<'a> {
    fn top_level(graph: &'a Graph) -> Self {
        let (body, is_library, arguments, renamed) = Default::default();
        Self { graph, body, is_library, arguments, renamed }
    }

    /// The scope of a function's body, in which no node may have one of the `reserved` names.
    fn of(graph: &'a Graph, body: Block<'a>, inputs: &[String], reserved: &[String]) -> Self {
        let reserved: FxHashSet<_> = inputs.iter().chain(reserved).map(String::as_str).collect();
        let taken: FxHashSet<_> =
            body.ops().map(Op::name).chain(reserved.iter().copied()).collect();
        let renamed = body.ops().filter(|op| reserved.contains(op.name())).filter_map(|op| {
            let mut names = (1..).map(|number| format!("{}/{number}", op.name()));
            Some((op.id(), names.find(|name| !taken.contains(&**name))?))
        });
        let arguments = body.arguments().iter().map(|it| it.id()).zip(inputs.iter().cloned());
        let (arguments, renamed) = (arguments.collect(), renamed.collect());
        Self { graph, body: Some(body), is_library: false, arguments, renamed }
    }

    fn name(&self, op: Op<'a>) -> Result<&str> {
        let is_here = op.block().map(Block::id) == self.body.map(Block::id);
        ensure!(is_here, "it reads {op}, which is outside its function");
        Ok(self.renamed.get(&op.id()).map_or(op.name(), String::as_str))
    }

    fn input(&self, value: ValueId) -> Result<String> {
        if let Some(argument) = self.arguments.get(&value) {
            return Ok(argument.clone());
        }
        let op = self.graph.producer(value)?;
        let (name, position) = (self.name(op)?, op.position_of(value));
        if !self.is_library {
            return Ok(if position == 0 { name.into() } else { format!("{name}:{position}") });
        }
        if let Some(callee) = callee(op) {
            let outputs = output_names(self.graph.function_named(callee)?, op.results().len());
            return Ok(format!("{name}:{}:0", outputs[position]));
        }
        let groups = op.groups(Side::Output).into_iter().flat_map(|groups| groups.ranges());
        match op.definition()?.outputs.iter().zip(groups).find(|it| it.1.contains(&position)) {
            Some((output, group)) => {
                Ok(format!("{name}:{}:{}", output.name, position - group.start))
            }
            None => bail!("it reads {op}, which does not verify"),
        }
    }

    /// The node for an op, which also waits for `after`.
    fn node_def(&self, op: Op<'a>, after: Option<OpId>) -> Result<NodeDef> {
        let node = || {
            ensure!(
                op.regions().is_empty(),
                "a GraphDef cannot hold regions; `passes::lower` removes those of TensorFlow's ops"
            );
            ensure!(!op.is_opaque(), "`{}` is of a dialect that is not loaded", op.full_name());
            op.results()
                .filter_map(|it| self.graph.ty(it).ok())
                .try_for_each(|it| dtype(it).map(drop))?;
            let operands = op.operands().iter().map(|&operand| self.input(operand));
            let controls =
                op.controls().iter().copied().chain(after.filter(|it| !op.controls().contains(it)));
            let controls = controls.map(|id| Ok(format!("^{}", self.name(self.graph.op(id)?)?)));
            // An op that never bound still has all the attrs that it was read with.
            let mut attrs = if op.is_bound() { op.attrs()? } else { op.stored_attrs().clone() };
            if op.builtin().is_some() {
                attrs.retain(|name| name.starts_with('_'));
            }
            let input = operands.chain(controls).collect::<Result<_>>()?;
            let node =
                node_def(self.name(op)?, callee(op).unwrap_or(op.graph_def_name()), input, &attrs)?;
            Ok(NodeDef { device: super::devices::spelled_out(op.device()), ..node })
        };
        node().map_err(|error| error.within(op))
    }

    /// The nodes of a body, and the ops that its end waits for.
    fn body(&self, body: Block<'a>, end: Op<'a>) -> Result<(Vec<NodeDef>, Vec<OpId>)> {
        let (mut nodes, mut last_effect) = (Vec::new(), None);
        for op in body.ops().filter(|op| op.id() != end.id()) {
            // Edges must keep the order in which a block has its effects.
            let is_ordered = has_effects(op) && !body.region().is_dataflow();
            nodes.push(self.node_def(op, last_effect.filter(|_| is_ordered))?);
            last_effect = is_ordered.then_some(op.id()).or(last_effect);
        }
        Ok((nodes, end.controls().iter().copied().chain(last_effect).collect()))
    }
}

fn node_def(name: &str, op: &str, input: Vec<String>, attrs: &Attrs) -> Result<NodeDef> {
    let attr = attrs.iter().map(|(name, value)| Ok((name.into(), value.try_into()?)));
    let attr = attr.collect::<Result<_>>()?;
    Ok(NodeDef { name: name.into(), op: op.into(), input, attr, ..NodeDef::default() })
}

fn has_effects(op: Op<'_>) -> bool {
    op.has(Trait::Stateful)
}

fn dtype(ty: &Type) -> Result<DType> {
    let Some(dtype) = ty.dtype() else { bail!("a GraphDef holds only tensors, not {ty}") };
    Ok(dtype)
}

/// The function that a node has as its op.
fn callee(op: Op<'_>) -> Option<&str> {
    op.builtin().and(op.callees().next()).map(|callee| &*callee.name)
}

/// A function's only block, and the `return` that ends it.
fn body_of(function: Op<'_>) -> Result<(Block<'_>, Op<'_>)> {
    let body = function.body().filter(|body| body.region().blocks().len() == 1);
    let end =
        body.and_then(|body| body.ops().last()).filter(|it| it.builtin() == Some(Builtin::Return));
    let Some(both) = body.zip(end) else {
        bail!("{function}: a GraphDef's function must be one block that ends in `return`");
    };
    Ok(both)
}

/// Whether running an op may do more than give its results.
fn may_act(op: Op<'_>) -> bool {
    let takes_handle = || op.operands().iter().any(|&it| op.graph().is_handle(it));
    op.has_effects() && (op.results().len() == 0 || op.runs_functions() || takes_handle())
}

fn function_def(graph: &Graph, op: Op<'_>, is_called: bool) -> Result<FunctionDef> {
    let (body, end) = body_of(op)?;
    let arguments: Vec<_> = body.arguments().iter().map(|it| it.id()).collect();
    let (inputs, outputs) =
        (input_names(op, arguments.len()), output_names(op, end.operands().len()));
    let scope = Scope { is_library: true, ..Scope::of(graph, body, &inputs, &[]) };
    let (node_def, mut awaited) = scope.body(body, end)?;
    // A branch may have no control outputs, and a pass may have made a call of it. From that,
    // TensorFlow's optimiser would drop the results that nothing reads, and their effects too.
    if is_called && awaited.is_empty() {
        awaited.extend(body.ops().filter(|&op| may_act(op)).map(Op::id));
    }
    let function = || {
        let args = |names: &[String], values: &[ValueId]| -> Result<Vec<_>> {
            let arg = |(name, &value): (&String, _)| {
                Ok(ArgDef {
                    name: name.clone(),
                    r#type: dtype(graph.ty(value)?)? as i32,
                    ..ArgDef::default()
                })
            };
            names.iter().zip(values).map(arg).collect()
        };
        let awaited = awaited.iter().map(|&id| scope.name(graph.op(id)?).map(String::from));
        let awaited = awaited.collect::<Result<BTreeSet<_>>>()?;
        let returned = outputs.iter().zip(end.operands());
        let mut function = FunctionDef {
            signature: Some(OpDef {
                name: op.symbol().unwrap_or_default().into(),
                input_arg: args(&inputs, &arguments)?,
                output_arg: args(&outputs, end.operands())?,
                control_output: awaited.iter().cloned().collect(),
                is_stateful: body.ops().any(has_effects),
                ..OpDef::default()
            }),
            node_def,
            ret: returned
                .map(|(name, &it)| Ok((name.clone(), scope.input(it)?)))
                .collect::<Result<_>>()?,
            control_ret: awaited.into_iter().map(|name| (name.clone(), name)).collect(),
            ..FunctionDef::default()
        };
        function_attrs::write(op, &mut function).map(|()| function)
    };
    function().map_err(|error| error.within(op))
}

/// The nodes of the graph that an entry function stands for.
fn entry_nodes(graph: &Graph, entry: Op<'_>) -> Result<Vec<NodeDef>> {
    let (body, end) = body_of(entry)?;
    let node_names = |side, stem, len| -> Vec<_> {
        let names = tensor_names(entry, side, stem, len).into_iter();
        names.map(|name| name.strip_suffix(":0").map_or(name.clone(), Into::into)).collect()
    };
    let inputs: Vec<_> = node_names("inputs", "arg", body.arguments().len());
    let inputs: Vec<_> = inputs.iter().map(|name| name.replace(':', "_")).collect();
    let outputs = node_names("outputs", "result", end.operands().len());

    // A result needs a node of its own unless it has its name already and waits for nothing.
    let is_pure =
        end.controls().is_empty() && (body.region().is_dataflow() || !body.ops().any(has_effects));
    let has_name = |name: &String, value| match graph.producer(value) {
        Ok(op) => is_pure && (op.name(), op.position_of(value)) == split_tensor_name(name),
        Err(_) => inputs.contains(name),
    };
    let mut seen = FxHashSet::default();
    let added = outputs
        .iter()
        .zip(end.operands())
        .filter(|&(name, &it)| seen.insert(name) && !has_name(name, it));
    let (names, values): (Vec<_>, Vec<ValueId>) =
        added.map(|(name, it)| (name.replace(':', "_"), it)).unzip();
    let scope = Scope::of(graph, body, &inputs, &names);

    let typed = |attr: &'static str, value: ValueId| -> Result<Attrs> {
        let dtype = dtype(graph.ty(value)?).map_err(|error| error.within(entry))?;
        Ok(Attrs::from_distinct(vec![(attr.into(), AttrValue::Type(dtype))]))
    };
    let mut nodes = Vec::new();
    for (name, argument) in inputs.iter().zip(body.arguments()) {
        let mut attrs = typed("dtype", argument.id())?;
        attrs.set("shape", graph.ty(*argument)?.shape().clone());
        nodes.push(node_def(name, "Placeholder", Vec::new(), &attrs)?);
    }
    let (inner, awaited) = scope.body(body, end)?;
    nodes.extend(inner);
    for (name, value) in names.iter().zip(values) {
        let controls = awaited.iter().map(|&id| Ok(format!("^{}", scope.name(graph.op(id)?)?)));
        let input = std::iter::once(scope.input(value)).chain(controls).collect::<Result<_>>()?;
        nodes.push(node_def(name, "Identity", input, &typed("T", value)?)?);
    }
    Ok(nodes)
}
