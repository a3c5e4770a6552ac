//! Nodes whose inputs are resolved to positions, from and to a graph or a function.

use super::scopes::Scope;
use crate::Registry;
use crate::graph::split_tensor_name;
use crate::graph_def::FreshNames;
use opsmith_model::{ArgType, Arity, AttrValue, DType, Error, Result, Trait, bail, ensure};
use opsmith_proto::attr_value::Value;
use opsmith_proto::{FunctionDef, NodeDef, OpDef};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;

/// The signatures of the library's functions, which a node may have as its op.
pub(super) type Callees = FxHashMap<String, OpDef>;

/// A result of a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Port {
    pub node: usize,
    pub index: usize,
}

impl Port {
    pub fn first(node: usize) -> Self {
        Self { node, index: 0 }
    }
}

/// What a node did before any was raised.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    #[default]
    Plain,
    /// An argument of the function that is being read.
    Argument,
    Switch,
    Merge,
    Enter,
    Exit,
    NextIteration,
    LoopCond,
}

/// What a node, or the end of a function, needs.
#[derive(Clone, Default)]
pub(super) struct Needs {
    pub inputs: SmallVec<[Port; 2]>,
    pub controls: Vec<usize>,
}

impl Needs {
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|port| port.node).chain(self.controls.iter().copied())
    }
}

#[derive(Default)]
pub(super) struct Node<'a> {
    /// All but the inputs.
    pub def: Cow<'a, NodeDef>,
    pub needs: Needs,
    pub role: Role,
    pub scope: Scope,
    /// The construct into which it carries a value.
    pub enters: Option<usize>,
    /// Whether waiting for it only keeps a node in its branch or iteration.
    pub is_guard: bool,
    /// Whether its second result may be wanted, in which a `Merge` tells the input that it took.
    pub tells_index: bool,
    /// Whether it is written only if another node needs it.
    pub is_spare: bool,
}

pub(super) struct Net<'a> {
    pub nodes: Vec<Node<'a>>,
    pub names: FreshNames,
    /// What the function returns, in the order of the keys of `ret` and of `control_ret`.
    end: Needs,
    registry: &'a Registry,
    callees: &'a Callees,
}

/// A named group of a node's results.
struct Output<'a> {
    name: &'a str,
    len: usize,
    /// The dtype of each member, or one for all.
    dtypes: Cow<'a, [i32]>,
}

impl<'a> Net<'a> {
    pub fn of_graph(
        nodes: &'a [NodeDef],
        registry: &'a Registry,
        callees: &'a Callees,
    ) -> Result<Self> {
        Self::new(nodes.iter().map(Cow::Borrowed), &[], registry, callees)
    }

    pub fn of_function(
        function: &'a FunctionDef,
        registry: &'a Registry,
        callees: &'a Callees,
    ) -> Result<Self> {
        let arguments = function.signature.iter().flat_map(|it| &it.input_arg).map(|arg| {
            Cow::Owned(NodeDef::new(&arg.name, "_Arg", []).with("T", Value::Type(arg.r#type)))
        });
        let awaited = function.control_ret.values().map(|name| format!("^{name}"));
        let end: Vec<_> = function.ret.values().cloned().chain(awaited).collect();
        let nodes = arguments.chain(function.node_def.iter().map(Cow::Borrowed));
        Self::new(nodes, &end, registry, callees)
    }

    fn new(
        defs: impl Iterator<Item = Cow<'a, NodeDef>>,
        end: &[String],
        registry: &'a Registry,
        callees: &'a Callees,
    ) -> Result<Self> {
        let nodes = defs.map(|def| {
            let role = if let Cow::Borrowed(def) = def { role(def)? } else { Role::Argument };
            Ok(Node { role, def, ..Node::default() })
        });
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        let names = nodes.iter().map(|node| &*node.def.name).collect();
        let mut net = Self { nodes, names, end: Needs::default(), registry, callees };
        let positions: FxHashMap<_, _> =
            net.nodes.iter().map(|it| &*it.def.name).zip(0..).collect();
        ensure!(positions.len() == net.nodes.len(), "two nodes have one name");
        let all = net.nodes.iter().map(|node| net.resolve(&node.def.input, &positions));
        let (all, end) = (all.collect::<Result<Vec<_>>>()?, net.resolve(end, &positions)?);
        let needed: FxHashSet<_> = all.iter().chain([&end]).flat_map(Needs::sources).collect();
        for (at, node) in net.nodes.iter_mut().enumerate() {
            node.tells_index = !needed.contains(&at);
        }
        for port in all.iter().chain([&end]).flat_map(|needs| &needs.inputs) {
            net.nodes[port.node].tells_index |= port.index == 1;
        }
        net.nodes.iter_mut().zip(all).for_each(|(node, needs)| node.needs = needs);
        Ok(Self { end, ..net })
    }

    fn resolve(&self, inputs: &[String], positions: &FxHashMap<&str, usize>) -> Result<Needs> {
        let mut needs = Needs::default();
        for input in inputs {
            let missing = || Error::invalid(format_args!("there is no input `{input}`"));
            let node = *positions.get(NodeDef::source(input)).ok_or_else(missing)?;
            let (stem, mut index) = split_tensor_name(input);
            if input.starts_with('^') {
                needs.controls.push(node);
                continue;
            }
            if let Some((_, output)) = stem.split_once(':') {
                let outputs = self.outputs(node);
                let group = outputs.iter().position(|it| it.name == output).unwrap_or(0);
                index = outputs[..group].iter().fold(index, |at, it| at.saturating_add(it.len));
            }
            needs.inputs.push(Port { node, index });
        }
        Ok(needs)
    }

    pub fn name(&self, at: usize) -> &str {
        &self.nodes[at].def.name
    }

    /// The nodes that one needs, but for the edge that closes a loop.
    pub fn forward_sources(&self, at: usize) -> impl Iterator<Item = usize> {
        let is_forward = |source: &usize| self.nodes[*source].role != Role::NextIteration;
        self.nodes[at].needs.sources().filter(is_forward)
    }

    /// Makes a node pass on `inputs`, which have these dtypes.
    pub fn make_identity(
        &mut self,
        at: usize,
        inputs: &[Port],
        dtypes: &[i32],
        controls: Vec<usize>,
    ) {
        let def = match *dtypes {
            [dtype] => NodeDef::new(self.name(at), "Identity", []).with("T", Value::Type(dtype)),
            _ => NodeDef::new(self.name(at), "IdentityN", []).with("T", dtype_list(dtypes)),
        };
        self.nodes[at].def = Cow::Owned(def);
        self.nodes[at].needs = Needs { inputs: inputs.into(), controls };
    }

    /// Adds a node that is left out unless another needs it.
    pub fn add(&mut self, mut def: NodeDef, needs: Needs, scope: Scope) -> usize {
        def.name = self.names.fresh(&def.name);
        let def = Cow::Owned(def);
        self.nodes.push(Node { def, needs, scope, is_spare: true, ..Node::default() });
        self.nodes.len() - 1
    }

    pub fn is_stateful(&self, at: usize) -> bool {
        let op = &self.nodes[at].def.op;
        match self.callees.get(op) {
            Some(callee) => callee.is_stateful,
            None => self.registry.resolve(op).map_or(true, |def| def.has(Trait::Stateful)),
        }
    }

    fn outputs(&self, at: usize) -> SmallVec<[Output<'_>; 2]> {
        let node = &*self.nodes[at].def;
        let output = |name, len, dtype| Output { name, len, dtypes: vec![dtype].into() };
        let own = node.dtype("T");
        match (&*node.op, self.callees.get(&node.op)) {
            (_, Some(callee)) => {
                callee.output_arg.iter().map(|arg| output(&arg.name, 1, arg.r#type)).collect()
            }
            // These need not be in the registry, as none is left after raising.
            ("Switch", _) => {
                smallvec![output("output_false", 1, own), output("output_true", 1, own)]
            }
            ("_Arg" | "Enter", _) => smallvec![output("output", 1, own)],
            ("Merge", _) => {
                smallvec![output("output", 1, own), output("value_index", 1, DType::I32 as i32)]
            }
            _ => {
                let Ok(def) = self.registry.resolve(&node.op) else {
                    return smallvec![output("output", usize::MAX, own)];
                };
                let value = |name: &str| -> Option<Cow<Value>> {
                    let default = || -> Option<&AttrValue> { def.attr(name)?.default.as_ref() };
                    let default = || opsmith_proto::AttrValue::try_from(default()?).ok()?.value;
                    node.get(name).map(Cow::Borrowed).or_else(|| default().map(Cow::Owned))
                };
                let outputs = def.outputs.iter().map(|arg| {
                    let count =
                        if let Arity::Counted(name) = &arg.arity { value(name) } else { None };
                    let len =
                        if let Some(&Value::I(len)) = count.as_deref() { len as usize } else { 1 };
                    let dtypes = match &arg.ty {
                        ArgType::Fixed(dtype) => Some(Cow::Owned(Value::Type(*dtype as i32))),
                        ArgType::Attr(name) | ArgType::List(name) => value(name),
                        ArgType::Constraint(_) => None,
                    };
                    match dtypes {
                        Some(Cow::Borrowed(Value::List(list))) => Output {
                            name: &arg.name,
                            len: list.r#type.len(),
                            dtypes: (&list.r#type).into(),
                        },
                        Some(
                            Cow::Borrowed(&Value::Type(dtype)) | Cow::Owned(Value::Type(dtype)),
                        ) => output(&arg.name, len, dtype),
                        _ => output(&arg.name, len, 0),
                    }
                });
                outputs.collect()
            }
        }
    }

    /// The output that a port belongs to, and its position there.
    fn output(&self, Port { node, mut index }: Port) -> Result<(Output<'_>, usize)> {
        for output in self.outputs(node) {
            match index.checked_sub(output.len) {
                Some(rest) => index = rest,
                None => return Ok((output, index)),
            }
        }
        bail!("node `{}` has too few results", self.name(node))
    }

    pub fn dtype(&self, port: Port) -> Result<i32> {
        let (Output { dtypes, .. }, index) = self.output(port)?;
        let dtype = opsmith_proto::dtype(dtypes[index.min(dtypes.len() - 1)]);
        let in_node = |error: Error| error.within(format_args!("node `{}`", self.name(port.node)));
        dtype.map(|dtype| dtype as i32).map_err(in_node)
    }

    /// How a node of a function names a port.
    pub fn spell_in_function(&self, port: Port) -> Result<String> {
        if self.nodes[port.node].role == Role::Argument {
            return Ok(self.name(port.node).into());
        }
        let (output, index) = self.output(port)?;
        Ok(format!("{}:{}:{index}", self.name(port.node), output.name))
    }

    /// A node as a file holds it. It waits for those of its controls that `keeps` admits.
    pub fn write(
        &self,
        at: usize,
        spell: impl Fn(Port) -> Result<String>,
        keeps: impl Fn(usize) -> bool,
    ) -> Result<NodeDef> {
        let Node { def, needs, .. } = &self.nodes[at];
        let controls = needs.controls.iter().filter(|&&control| keeps(control));
        let controls = controls.map(|&control| Ok(format!("^{}", self.name(control))));
        let input = needs.inputs.iter().map(|&port| spell(port)).chain(controls);
        Ok(NodeDef { input: input.collect::<Result<_>>()?, ..def.clone().into_owned() })
    }

    /// The nodes in `roots` and those that `next` leads to from them, in order.
    pub fn reach<I: Iterator<Item = usize>>(
        &self,
        roots: impl Iterator<Item = usize>,
        next: impl Fn(usize) -> I,
    ) -> Vec<usize> {
        let (mut waiting, mut seen) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(at) = waiting.pop() {
            if seen.insert(at) {
                waiting.extend(next(at));
            }
        }
        let mut reached = Vec::from_iter(seen);
        reached.sort_unstable();
        reached
    }

    /// The nodes that are in no construct.
    fn outermost(&self, spell: impl Fn(Port) -> Result<String>) -> Result<Vec<NodeDef>> {
        let is_outside = |at: &usize| self.nodes[*at].scope == Scope::ROOT;
        let roots = (0..self.nodes.len()).filter(is_outside).filter(|&at| !self.nodes[at].is_spare);
        let kept = self.reach(roots.chain(self.end.sources()), |at| self.nodes[at].needs.sources());
        let returned = self.end.inputs.iter().find(|it| self.nodes[it.node].enters.is_some());
        if let Some(stray) = kept.iter().find(|at| !is_outside(at)).or(returned.map(|it| &it.node))
        {
            bail!("node `{}` is needed outside its branch or loop", self.name(*stray));
        }
        let nodes = kept.into_iter().filter(|&at| self.nodes[at].role != Role::Argument);
        nodes.map(|at| self.write(at, &spell, |_| true)).collect()
    }

    pub fn graph_nodes(&self) -> Result<Vec<NodeDef>> {
        self.outermost(|Port { node, index }| Ok(format!("{}:{index}", self.name(node))))
    }

    /// The function that was read, with these nodes for its own.
    pub fn rewritten(&self, function: &FunctionDef) -> Result<FunctionDef> {
        let returned = function.ret.keys().zip(&self.end.inputs);
        let ret = returned.map(|(name, &port)| Ok((name.clone(), self.spell_in_function(port)?)));
        let node_def = self.outermost(|port| self.spell_in_function(port))?;
        Ok(FunctionDef { node_def, ret: ret.collect::<Result<_>>()?, ..function.clone() })
    }
}

fn role(node: &NodeDef) -> Result<Role> {
    let (role, arity) = match &*node.op {
        "Merge" => return Ok(Role::Merge),
        "Switch" | "_SwitchN" => (Role::Switch, 2),
        "Enter" => (Role::Enter, 1),
        "Exit" => (Role::Exit, 1),
        "NextIteration" => (Role::NextIteration, 1),
        "LoopCond" => (Role::LoopCond, 1),
        "RefSwitch" | "RefMerge" | "RefEnter" | "RefExit" | "RefNextIteration" => {
            bail!("node `{}` passes on a reference, which a function cannot take", node.name)
        }
        _ => return Ok(Role::Plain),
    };
    let inputs = node.input.iter().filter(|input| !input.starts_with('^')).count();
    ensure!(inputs == arity, "node `{}` has {inputs} inputs, not {arity}", node.name);
    Ok(role)
}

pub(super) fn dtype_list(dtypes: &[i32]) -> Value {
    let list = opsmith_proto::attr_value::ListValue { r#type: dtypes.into(), ..Default::default() };
    Value::List(Box::new(list))
}
