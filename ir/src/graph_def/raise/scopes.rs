//! The branch or loop that each node runs in.
//!
//! A node runs only if all that it needs has run, so it belongs to the innermost scope among those.
//! That the others enclose this one is checked when the scope is made a function.

use super::net::{Net, Port, Role};
use crate::graph::dependency_order;
use opsmith_model::{Result, bail, ensure};
use opsmith_proto::attr_value::Value;
use rustc_hash::FxHashMap;

/// One part of a construct.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    pub construct: usize,
    /// The result of the construct's `Switch` nodes that leads here, or [`Scope::HEADER`].
    pub branch: usize,
}

impl Scope {
    pub const ROOT: Self = Self { construct: 0, branch: 0 };
    /// The part of a loop that runs while its condition holds.
    pub const BODY: usize = 1;
    /// The part of a loop that runs before each test of its condition.
    pub const HEADER: usize = usize::MAX;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Root,
    /// All conditionals of one scope that choose among this many branches by one tensor.
    Branches(usize),
    Loop,
}

pub(super) struct Construct {
    pub kind: Kind,
    pub parent: Scope,
    /// How many constructs enclose it.
    pub depth: usize,
    /// Its `Switch`, `Merge`, `Enter`, `Exit` and `LoopCond` nodes.
    pub nodes: Vec<usize>,
}

impl Net<'_> {
    /// Where a result exists.
    pub fn scope_of(&self, Port { node, index }: Port) -> Scope {
        match &self.nodes[node] {
            node if node.role == Role::Switch => {
                Scope { construct: node.enters.unwrap_or_default(), branch: index }
            }
            node => node.scope,
        }
    }
}

/// Sets the scope of each node, and gives the constructs that the scopes are parts of.
pub(super) fn assign(net: &mut Net<'_>) -> Result<Vec<Construct>> {
    let len = net.nodes.len();
    let mut numbers = FxHashMap::default();
    let (mut frames, mut frame_of) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
    for (at, node) in net.nodes.iter().enumerate().filter(|it| it.1.role == Role::Enter) {
        let Some(Value::S(name)) = node.def.get("frame_name") else {
            bail!("node `{}` has no `frame_name`", node.def.name);
        };
        let frame = *numbers.entry(name).or_insert(frames.len());
        frames.resize_with(numbers.len(), Vec::new);
        frames[frame].push(at);
        frame_of.insert(at, frame);
    }
    // A loop starts after all that enters it, so each frame is ordered as one more node.
    let sources = |at: usize| {
        let own = if at < len { std::slice::from_ref(&at) } else { &frames[at - len] };
        match frame_of.get(&at) {
            Some(frame) => vec![len + frame],
            None => own.iter().flat_map(|&at| net.forward_sources(at)).collect(),
        }
        .into_iter()
    };
    let order = match dependency_order(len + frames.len(), sources) {
        Ok(order) => order,
        Err(at) => {
            let at = if at < len { at } else { frames[at - len][0] };
            bail!("node `{}` depends on itself", net.name(at));
        }
    };

    let root = Construct { kind: Kind::Root, parent: Scope::ROOT, depth: 0, nodes: Vec::new() };
    let (originals, conditionals) = Default::default();
    let mut finder = Finder { net, constructs: vec![root], originals, conditionals };
    for at in order {
        match at.checked_sub(len) {
            Some(frame) => finder.open_loop(&frames[frame]),
            None => finder.place(at)?,
        }
    }
    Ok(finder.constructs)
}

struct Finder<'n, 'a> {
    net: &'n mut Net<'a>,
    constructs: Vec<Construct>,
    /// The tensor that each `Identity` is a copy of.
    originals: FxHashMap<usize, Port>,
    /// The construct for each scope, predicate and number of branches.
    conditionals: FxHashMap<(Scope, Port, Kind), usize>,
}

impl Finder<'_, '_> {
    fn innermost(&self, nodes: &[usize]) -> Scope {
        let net = &*self.net;
        let scopes = nodes.iter().map(|&at| &net.nodes[at].needs).flat_map(|needs| {
            let controls = needs.controls.iter().map(|&at| net.nodes[at].scope);
            needs.inputs.iter().map(|&port| net.scope_of(port)).chain(controls)
        });
        let depth = |it: &Scope| (self.constructs[it.construct].depth, it.branch != Scope::HEADER);
        scopes.max_by_key(depth).unwrap_or(Scope::ROOT)
    }

    fn open(&mut self, kind: Kind, parent: Scope) -> usize {
        let depth = self.constructs[parent.construct].depth + 1;
        self.constructs.push(Construct { kind, parent, depth, nodes: Vec::new() });
        self.constructs.len() - 1
    }

    fn open_loop(&mut self, enters: &[usize]) {
        let construct = self.open(Kind::Loop, self.innermost(enters));
        for &at in enters {
            self.net.nodes[at].scope = Scope { construct, branch: Scope::HEADER };
            self.net.nodes[at].enters = Some(construct);
        }
    }

    fn original(&self, port: Port) -> Port {
        self.originals.get(&port.node).copied().unwrap_or(port)
    }

    fn place(&mut self, at: usize) -> Result<()> {
        let (net, inner) = (&*self.net, self.innermost(&[at]));
        let (node, name) = (&net.nodes[at], net.name(at));
        let is_back_edge = |port: &Port| net.nodes[port.node].role == Role::NextIteration;
        let closes_loop = node.needs.inputs.iter().any(is_back_edge);
        ensure!(!closes_loop || node.role == Role::Merge, "node `{name}` reads a NextIteration");
        let in_header = inner.branch == Scope::HEADER;
        let (scope, construct, enters) = match node.role {
            Role::Plain | Role::Argument | Role::NextIteration => {
                self.place_plain(at, inner);
                return Ok(());
            }
            Role::Enter => (node.scope, node.scope.construct, true),
            Role::LoopCond => {
                ensure!(in_header, "node `{name}` is not the condition of a loop");
                (inner, inner.construct, false)
            }
            Role::Exit => {
                let Construct { kind, parent, .. } = self.constructs[inner.construct];
                ensure!(kind == Kind::Loop, "node `{name}` leaves no loop");
                (parent, inner.construct, false)
            }
            Role::Merge if closes_loop => {
                let entered = node.needs.inputs.iter().map(|port| &net.nodes[port.node]);
                let Some(enter) = entered.into_iter().find(|it| it.role == Role::Enter) else {
                    bail!("node `{name}` merges a NextIteration with no Enter");
                };
                (enter.scope, enter.scope.construct, true)
            }
            Role::Merge => {
                let construct = self.joined(at)?;
                (self.constructs[construct].parent, construct, false)
            }
            Role::Switch => {
                let predicate = self.original(node.needs.inputs[1]);
                let count = match node.def.get("num_outs") {
                    Some(&Value::I(count)) => count as usize,
                    _ => 2,
                };
                let (chooser, key) =
                    (&net.nodes[predicate.node], (inner, predicate, Kind::Branches(count)));
                let construct = match self.conditionals.get(&key) {
                    _ if chooser.role == Role::LoopCond && chooser.scope == inner => {
                        inner.construct
                    }
                    Some(&construct) => construct,
                    None => {
                        self.conditionals.insert(key, self.constructs.len());
                        self.open(key.2, inner)
                    }
                };
                (inner, construct, true)
            }
        };
        self.constructs[construct].nodes.push(at);
        let node = &mut self.net.nodes[at];
        (node.scope, node.enters) = (scope, enters.then_some(construct));
        node.is_guard = enters && node.role != Role::Switch;
        Ok(())
    }

    fn place_plain(&mut self, at: usize, scope: Scope) {
        let nodes = &self.net.nodes;
        let (op, needs) = (&*nodes[at].def.op, &nodes[at].needs);
        let is_given = |port: &Port| nodes[port.node].is_guard || nodes[port.node].enters.is_some();
        let is_guard = matches!(op, "Identity" | "NoOp")
            && scope != Scope::ROOT
            && needs.inputs.iter().all(is_given)
            && needs.controls.iter().all(|&control| nodes[control].is_guard);
        if let ("Identity", &[copied]) = (op, &needs.inputs[..]) {
            self.originals.insert(at, self.original(copied));
        }
        let node = &mut self.net.nodes[at];
        (node.scope, node.is_guard) = (scope, is_guard);
    }

    /// The construct from each of whose branches a `Merge` has one input.
    fn joined(&self, merge: usize) -> Result<usize> {
        let inputs = &self.net.nodes[merge].needs.inputs;
        let mut scopes: Vec<_> = inputs.iter().map(|&port| self.net.scope_of(port)).collect();
        scopes.sort_unstable_by_key(|scope| scope.branch);
        let construct = scopes.first().map_or(0, |scope| scope.construct);
        let is_whole = self.constructs[construct].kind == Kind::Branches(scopes.len())
            && scopes.iter().zip(0..).all(|(&scope, branch)| scope == Scope { construct, branch });
        let name = self.net.name(merge);
        ensure!(is_whole, "node `{name}` does not merge one value from each branch of a Switch");
        Ok(construct)
    }
}
