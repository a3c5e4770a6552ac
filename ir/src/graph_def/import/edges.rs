//! The inputs of nodes, from their names to what they stand for.

use crate::ValueId;
use crate::bind::MAX_RESULTS;
use crate::graph::split_tensor_name;
use opsmith_model::words::hint;
use opsmith_model::{Error, Result, ensure};
use opsmith_proto::NodeDef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An input of a node. Other nodes are known by their position in the file.
#[derive(Clone, Copy)]
pub(super) enum Edge<'a> {
    Control(usize),
    /// `node:index`
    Result(usize, usize),
    /// In a function: `node:output:index`, or `node:output` for all of the output's values.
    Output(usize, &'a str, Option<usize>),
    Argument(ValueId),
}

impl Edge<'_> {
    pub fn source(self) -> Option<usize> {
        match self {
            Self::Control(node) | Self::Result(node, _) | Self::Output(node, ..) => Some(node),
            Self::Argument(_) => None,
        }
    }
}

pub type Arguments<'a> = FxHashMap<&'a str, ValueId>;

/// What the inputs of nodes can name.
pub(super) struct Sources<'a> {
    nodes: FxHashMap<&'a str, usize>,
    arguments: Option<&'a Arguments<'a>>,
}

impl<'a> Sources<'a> {
    pub fn new(nodes: &'a [NodeDef], arguments: Option<&'a Arguments<'a>>) -> Result<Self> {
        let mut positions = FxHashMap::with_capacity_and_hasher(nodes.len(), Default::default());
        for (at, NodeDef { name, op, .. }) in nodes.iter().enumerate() {
            ensure!(!name.is_empty(), "a node of op `{op}` has no name");
            ensure!(positions.insert(&**name, at).is_none(), "two nodes are called `{name}`");
        }
        Ok(Self { nodes: positions, arguments })
    }

    pub fn edges<'i>(&self, inputs: &'i [String]) -> Result<SmallVec<[Edge<'i>; 2]>> {
        let edge = |input: &'i String| match self.edge(input) {
            Some(edge) => edge.map(Ok),
            None => {
                let source = input.trim_start_matches('^').split(':').next().unwrap_or_default();
                let arguments = self.arguments.into_iter().flat_map(|it| it.keys());
                let hint = hint(source, self.nodes.keys().chain(arguments));
                Some(Err(Error::invalid(format_args!("there is no input `{input}`{hint}"))))
            }
        };
        inputs.iter().filter_map(edge).collect()
    }

    /// `None` if there is no such input; `Some(None)` for waiting on an argument, which is there.
    fn edge<'i>(&self, input: &'i str) -> Option<Option<Edge<'i>>> {
        let node = |name: &str| self.nodes.get(name).copied();
        let argument = |name: &str| self.arguments?.get(name).copied();
        if let Some(name) = input.strip_prefix('^') {
            return node(name).map(|it| Some(Edge::Control(it))).or(argument(name).map(|_| None));
        }
        let (name, index) = split_tensor_name(input);
        let edge = match (self.arguments, name.split_once(':')) {
            _ if index >= MAX_RESULTS => return None,
            (None, _) => Edge::Result(node(name)?, index),
            (Some(_), None) => Edge::Argument(argument(name).filter(|_| index == 0)?),
            (Some(_), Some((source, output))) => {
                Edge::Output(node(source)?, output, (name != input).then_some(index))
            }
        };
        Some(Some(edge))
    }
}
