//! The names of a graph's ops.

use super::OpId;
use opsmith_model::{Result, ensure};
use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub(super) struct Names {
    ops: FxHashMap<String, OpId>,
    /// How many names have been made up from each stem.
    made: FxHashMap<String, usize>,
    /// Whether names are made up only once all the ops that have one are there.
    pub is_deferred: bool,
}

/// TensorFlow's rule, so that every graph can be exported.
pub(crate) fn may_follow(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._/>-".contains(c)
}

impl Names {
    pub fn get(&self, name: &str) -> Option<OpId> {
        self.ops.get(name).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.ops.keys()
    }

    pub fn insert(&mut self, name: &str, op: OpId) {
        self.ops.insert(name.into(), op);
    }

    pub fn remove(&mut self, name: &str) {
        self.ops.remove(name);
    }

    pub fn reserve(&mut self, names: usize) {
        self.ops.reserve(names);
    }

    /// Whether a GraphDef can hold this name, and no op has it.
    pub fn is_free(&self, name: &str) -> bool {
        !name.is_empty() && name.chars().all(may_follow) && self.get(name).is_none()
    }

    /// Checks a name that a caller chose.
    pub fn admit(&self, name: &str) -> Result<()> {
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.');
        ensure!(
            starts_well && name.chars().all(may_follow),
            "{name:?} cannot name a node; use letters, digits and `._/>-`, and start with a letter"
        );
        ensure!(self.get(name).is_none(), "there is already a node `{name}`");
        Ok(())
    }

    /// A free name for an op called `op`: `MatMul`, then `MatMul_1`.
    pub fn make_up(&mut self, op: &str) -> String {
        let stem = op.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let stem = if stem.is_empty() {
            "op".into()
        } else {
            stem.replace(|c| !may_follow(c) || c == '>', "_")
        };
        let made = self.made.entry(stem.clone()).or_default();
        loop {
            let name = if *made == 0 { stem.clone() } else { format!("{stem}_{made}") };
            *made += 1;
            if !self.ops.contains_key(&name) {
                return name;
            }
        }
    }
}
