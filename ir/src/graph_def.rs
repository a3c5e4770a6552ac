//! TensorFlow's GraphDef, read and written.

mod devices;
mod export;
mod function_attrs;
mod import;
mod initial_values;
mod library;
mod raise;

pub(crate) use initial_values::INITIAL_VALUE;

use crate::{Graph, Registry};
use opsmith_model::{Error, Result};
use opsmith_proto::GraphDef;
use rustc_hash::FxHashMap;

impl Graph {
    /// Makes a graph from a GraphDef, whose nodes may come in any order. Conditionals and loops
    /// of `Switch` and `Merge` nodes become `If`, `Case` and `While`; if some cannot, they stay,
    /// and [`Graph::warnings`] says why.
    ///
    /// An op that is unknown or invalid is kept, for [`Graph::verify`] to report with all others.
    pub fn from_graph_def(mut graph_def: GraphDef, registry: &Registry) -> Result<Self> {
        initial_values::fold(&mut graph_def.node);
        let unraised = raise::raise(&mut graph_def, registry).err();
        match (Self::import(graph_def, registry), unraised) {
            // A loop that stays is a cycle, which no graph can hold.
            (Err(error), Some(cause)) => Err(Error::invalid(format_args!("{cause}\n{error}"))),
            (graph, unraised) => graph.map(|mut graph| {
                graph.carried.unraised = unraised;
                graph
            }),
        }
    }
}

/// The names in use among nodes or functions, each with how many have been made from it.
#[derive(Default)]
pub(crate) struct FreshNames(FxHashMap<String, usize>);

impl FreshNames {
    /// Marks a name as used, and says whether it was free.
    pub fn take(&mut self, name: &str) -> bool {
        !self.0.contains_key(name) && self.0.insert(name.into(), 0).is_none()
    }

    /// Takes the free name nearest to `wanted` that TensorFlow allows.
    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let stem = if stem.is_empty() { "node" } else { stem };
        let stem = stem.replace(|c| !crate::graph::may_follow(c), "_");
        let mut name = stem.clone();
        while !self.take(&name) {
            let made = self.0.entry(stem.clone()).or_default();
            *made += 1;
            name = format!("{stem}_{made}");
        }
        name
    }
}

impl<'a> FromIterator<&'a str> for FreshNames {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        Self(names.into_iter().map(|name| (name.into(), 0)).collect())
    }
}
