//! What a session, or an eager context, keeps from one run to the next.

use super::{Action, Use};
use crate::routines::Philox;
use crate::session::{Session, lock};
use opsmith_model::{BStr, BString, Result, Tensor};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex};

/// The `shared_name` with which TensorFlow asks for a new resource in each run.
const ANONYMOUS: &str = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/// The op that makes a resource, its container and its name.
pub(crate) type Key = (&'static str, BString, BString);

#[derive(Default)]
pub(crate) struct State {
    resources: Mutex<FxHashMap<Key, Tensor>>,
    pub(super) streams: Mutex<FxHashMap<u64, Arc<Mutex<Philox>>>>,
    /// The modules of `MlirPassthroughOp`s, by their text.
    pub(super) modules: Mutex<FxHashMap<BString, Arc<Session>>>,
    /// How many modules enclose the program.
    pub(super) nesting: usize,
}

impl State {
    pub(super) fn inside(outer: &Self) -> Self {
        Self { nesting: outer.nesting + 1, ..Self::default() }
    }

    /// The handle with this key, which `make` gives if it is the first.
    pub(super) fn resource(&self, key: Key, make: impl FnOnce() -> Tensor) -> Tensor {
        lock(&self.resources).entry(key).or_insert_with(make).clone()
    }
}

impl Use<'_> {
    /// What the session knows this op's resource by; `None` if each run makes a new one.
    pub(super) fn key(&self, kind: &'static str) -> Result<Option<Key>> {
        let (container, name): (&BStr, &BStr) =
            (self.attr("container")?, self.attr("shared_name")?);
        let name =
            if name.is_empty() { self.node.map(|(op, _)| op.name().into()) } else { Some(name) };
        Ok(name.filter(|&name| name != ANONYMOUS).map(|name| (kind, container.into(), name.into())))
    }

    /// The action of an op that gives the handle with this key.
    pub(super) fn handle(
        &self,
        key: Option<Key>,
        make: impl Fn() -> Tensor + Send + Sync + 'static,
    ) -> Action {
        match key {
            Some(key) => Action::constant(self.runtime.state.resource(key, make)),
            None => Action::of(move |[], _| Ok([make()])),
        }
    }
}
