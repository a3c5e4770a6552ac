//! The names of a graph's ops.

use super::OpId;
use opsmith_model::{Result, ensure};
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};
use std::collections::hash_map::Entry;

#[derive(Clone, Default)]
pub(super) struct Names {
    ops: FxHashMap<SmolStr, OpId>,
    /// The last number that has been put after each stem.
    made: FxHashMap<SmolStr, usize>,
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

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.ops.keys().map(|name| &**name)
    }

    /// Notes the name of an op, and gives it back.
    pub fn insert(&mut self, name: SmolStr, op: OpId) -> SmolStr {
        self.ops.insert(name.clone(), op);
        name
    }

    /// Notes the name of an op unless another has it, and says whether it did.
    pub fn claim(&mut self, name: &SmolStr, op: OpId) -> bool {
        claim(&mut self.ops, name, op)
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

    /// Notes and gives a free name for an op: `MatMul`, then `MatMul_1`.
    pub fn make_up(&mut self, like: &str, op: OpId) -> SmolStr {
        let stem = like.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let is_barred = |c| !may_follow(c) || c == '>';
        let stem = match stem {
            "" => "op".into(),
            _ if stem.contains(is_barred) => stem.replace(is_barred, "_").into(),
            _ => SmolStr::new(stem),
        };
        if self.claim(&stem, op) {
            return stem;
        }
        let made = self.made.entry(stem.clone()).or_default();
        loop {
            *made += 1;
            let name = format_smolstr!("{stem}_{made}");
            if claim(&mut self.ops, &name, op) {
                return name;
            }
        }
    }
}

fn claim(ops: &mut FxHashMap<SmolStr, OpId>, name: &SmolStr, op: OpId) -> bool {
    let Entry::Vacant(free) = ops.entry(name.clone()) else { return false };
    free.insert(op);
    true
}
