//! Making functions of the scopes of one construct, and the operands of the node that calls them.

use super::Site;
use super::net::{Needs, Net, Port, Role};
use super::scopes::Scope;
use opsmith_model::{Result, bail};
use opsmith_proto::{FunctionDef, NameAttrList, NodeDef, OpDef, op_def::ArgDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// What crosses into the functions of one `If`, `Case` or `While`, which all take the same.
#[derive(Default)]
pub(super) struct Outline {
    /// The operands, and what the call waits for.
    pub call: Needs,
    pub dtypes: Vec<i32>,
    pub is_stateful: bool,
    /// The predicate of the first `Switch` that leads in.
    pub chooser: Option<Port>,
    /// The argument that stands for each port in the functions.
    pub arguments: FxHashMap<Port, usize>,
    /// The argument for each operand that never changes.
    captures: FxHashMap<Port, usize>,
    awaited: FxHashSet<usize>,
}

impl Site<'_> {
    /// Whether a node goes into one of the construct's functions.
    pub fn holds(&self, net: &Net<'_>, at: usize) -> bool {
        net.nodes[at].scope.construct == self.id && net.nodes[at].enters != Some(self.id)
    }

    /// Fails unless a node in `scope` may need one in `other`, as far as this construct can tell.
    fn admit(&self, net: &Net<'_>, scope: Scope, other: Scope, needed: usize) -> Result<()> {
        let is_outside = self.constructs[other.construct].depth < self.construct().depth;
        if !(is_outside || other == scope || other == self.scope(Scope::HEADER)) {
            bail!("node `{}` is needed outside its branch or loop", net.name(needed));
        }
        Ok(())
    }
}

impl Outline {
    pub fn add_operand(&mut self, operand: Port, dtype: i32) -> usize {
        self.call.inputs.push(operand);
        self.dtypes.push(dtype);
        self.dtypes.len() - 1
    }

    pub fn wait_for(&mut self, nodes: impl IntoIterator<Item = usize>) {
        self.call.controls.extend(nodes.into_iter().filter(|&at| self.awaited.insert(at)));
    }

    /// Takes in all that the part of `scope` which leads to `end` needs from outside.
    pub fn gather(
        &mut self,
        net: &Net<'_>,
        site: &Site<'_>,
        scope: Scope,
        end: &Needs,
    ) -> Result<()> {
        let is_held = |at: &usize| site.holds(net, *at);
        let members = net.reach(end.sources().filter(is_held), |at| {
            net.nodes[at].needs.sources().filter(is_held)
        });
        for needs in members.iter().map(|&at| &net.nodes[at].needs).chain([end]) {
            for &port in &needs.inputs {
                site.admit(net, scope, net.scope_of(port), port.node)?;
                if !is_held(&port.node) {
                    self.capture(net, site, port)?;
                }
            }
            for &control in &needs.controls {
                let node = &net.nodes[control];
                site.admit(net, scope, node.scope, control)?;
                if node.scope.construct != site.id {
                    self.wait_for([control]);
                } else if node.role == Role::Enter {
                    self.capture(net, site, Port::first(control))?;
                }
            }
        }
        Ok(())
    }

    fn capture(&mut self, net: &Net<'_>, site: &Site<'_>, port: Port) -> Result<()> {
        if self.arguments.contains_key(&port) {
            return Ok(());
        }
        let node = &net.nodes[port.node];
        let mut operand = port;
        if node.enters == Some(site.id) {
            operand = node.needs.inputs[0];
            if net.scope_of(operand).construct == site.id {
                bail!("node `{}` switches on a value that is no loop variable", node.def.name);
            }
            self.wait_for(node.needs.controls.iter().copied());
            // A copy of the predicate may wait for more than the original does.
            if let Some(&chooser) = node.needs.inputs.get(1)
                && *self.chooser.get_or_insert(chooser) != chooser
                && net.nodes[chooser.node].def.op == "Identity"
            {
                self.wait_for([chooser.node]);
            }
        }
        let argument = match self.captures.get(&operand) {
            Some(&argument) => argument,
            None => self.add_operand(operand, net.dtype(port)?),
        };
        self.captures.insert(operand, argument);
        self.arguments.insert(port, argument);
        Ok(())
    }

    /// The operands that never change, from the position `first` on, as the functions see them.
    pub fn unchanged(&self, first: usize) -> Vec<Port> {
        let mut ports = vec![Port::first(0); self.dtypes.len()];
        self.arguments.iter().for_each(|(&port, &argument)| ports[argument] = port);
        ports.split_off(first)
    }

    /// Adds the function that computes `end`, once all has been gathered. The nodes in `done` have
    /// run before it is called. Gives a reference to it, and its nodes.
    pub fn function(
        &mut self,
        net: &Net<'_>,
        site: &mut Site<'_>,
        name: &str,
        end: &Needs,
        done: &FxHashSet<usize>,
    ) -> Result<(NameAttrList, Vec<usize>)> {
        let is_awaited = |at| site.holds(net, at) && !net.nodes[at].is_guard && !done.contains(&at);
        let sources = |needs: &Needs| -> Vec<_> {
            let read = needs.inputs.iter().map(|port| port.node).filter(|&at| site.holds(net, at));
            read.chain(needs.controls.iter().copied().filter(|&at| is_awaited(at))).collect()
        };
        let members =
            net.reach(sources(end).into_iter(), |at| sources(&net.nodes[at].needs).into_iter());
        let mut stateful = members.iter().filter(|&&at| net.is_stateful(at));
        let is_stateful = stateful.clone().next().is_some();
        if let Some(&at) = stateful.find(|at| done.contains(at)) {
            bail!(
                "node `{}` has effects, and both a loop's condition and body read it",
                net.name(at)
            );
        }
        self.is_stateful |= is_stateful;

        let mut names: crate::graph_def::FreshNames =
            members.iter().map(|&at| net.name(at)).collect();
        let mut arg =
            |stem, dtype| ArgDef { name: names.fresh(stem), r#type: dtype, ..ArgDef::default() };
        let input_arg: Vec<_> = self.dtypes.iter().map(|&dtype| arg("arg", dtype)).collect();
        let spell = |port| match self.arguments.get(&port) {
            Some(&argument) => Ok(input_arg[argument].name.clone()),
            None => net.spell_in_function(port),
        };
        let mut function = FunctionDef::default();
        let mut output_arg = Vec::new();
        for &port in &end.inputs {
            let argument = self.arguments.get(&port).map(|&argument| Ok(self.dtypes[argument]));
            let result = arg("result", argument.unwrap_or_else(|| net.dtype(port))?);
            function.ret.insert(result.name.clone(), spell(port)?);
            output_arg.push(result);
        }
        let awaited = end.controls.iter().filter(|&&at| is_awaited(at)).map(|&at| net.name(at));
        function.control_ret = awaited.map(|name| (name.into(), name.into())).collect();
        let nodes = members.iter().map(|&at| net.write(at, spell, is_awaited));
        function.node_def = nodes.collect::<Result<Vec<NodeDef>>>()?;

        let name = site.made.names.fresh(&name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let control_output = function.control_ret.keys().cloned().collect();
        function.signature = Some(OpDef {
            name: name.clone(),
            input_arg,
            output_arg,
            control_output,
            is_stateful,
            ..OpDef::default()
        });
        site.made.functions.push(function);
        Ok((NameAttrList { name, ..NameAttrList::default() }, members))
    }

    /// `op`, or its twin that promises to have no effects.
    pub fn op(&self, op: &str) -> String {
        if self.is_stateful { op.into() } else { format!("Stateless{op}") }
    }
}

/// The name for the node that replaces those around `node`: `cond/If` for `cond/Merge`.
pub(super) fn beside(node: &str, op: &str) -> String {
    node.rsplit_once('/').map_or(op.into(), |(scope, _)| format!("{scope}/{op}"))
}
