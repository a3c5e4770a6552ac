//! How a definition finds the ops that its expressions call.

use super::{Definition, Dialect, Prepared};
use crate::Registry;
use opsmith_model::compose::{OpCall, check_reach};
use opsmith_model::{Error, Result};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// What ops that were read at run time can call. They may call one another, so they own this
/// together and it owns no whole [`Definition`] of theirs.
pub(super) struct Loaded {
    together: FxHashMap<String, Arc<Prepared>>,
    /// The ops that were loaded before, as far as they are called.
    earlier: FxHashMap<String, Definition>,
    dialects: Vec<Dialect>,
}

impl Definition {
    /// Lets ops call one another, and those that `registry` has now.
    pub(crate) fn link(all: Vec<Self>, registry: &Registry) -> Vec<Self> {
        let mut earlier = FxHashMap::default();
        for def in &all {
            for call in def.compositions().flat_map(|(_, expr)| expr.calls()) {
                let names = call.dialects(def).map(|dialect| format!("{dialect}.{}", call.name));
                earlier
                    .extend(names.filter_map(|it| Some((it.clone(), registry.get(&it)?.clone()))));
            }
        }
        let together = all.iter().map(|def| (def.full_name().into(), def.0.clone())).collect();
        let loaded = Arc::new(Loaded { together, earlier, dialects: registry.embedded().into() });
        all.into_iter().map(|def| Self(def.0, def.1.or(Some(loaded.clone())))).collect()
    }

    /// An op that this one's expressions can call.
    pub(crate) fn find(&self, dialect: &str, name: &str) -> Option<Self> {
        let full_name = format!("{dialect}.{name}");
        let loaded = self.1.as_deref();
        let mut dialects =
            self.0.callable.iter().copied().chain(loaded.iter().flat_map(|it| &it.dialects));
        let embedded = dialects.find_map(|it| it.op(dialect, &full_name));
        embedded
            .or_else(|| loaded?.earlier.get(&full_name))
            .cloned()
            .or_else(|| Some(Self(loaded?.together.get(&full_name)?.clone(), self.1.clone())))
    }

    /// The op that a call in one of this op's expressions means.
    pub fn callee(&self, call: &OpCall) -> Result<Self> {
        let found = call.dialects(self).find_map(|dialect| self.find(dialect, &call.name));
        found.ok_or_else(|| {
            let help = "its dialect must be in the registry before this op is";
            Error::invalid(format_args!("`{call}` calls an unknown op; {help}"))
        })
    }

    /// Refuses a body that recurses or expands past a limit, which may take several dialects.
    pub(crate) fn check_reach(&self) -> Result<()> {
        let check = || check_reach(self, &|caller: &Self, call| caller.callee(call).ok());
        self.0.reach.get_or_init(|| check().map_err(|fault| Error::invalid(fault.message))).clone()
    }
}

impl Dialect {
    fn op(&self, dialect: &str, full_name: &str) -> Option<&'static Definition> {
        let ops = if self.name == dialect { self.ops } else { &[] };
        ops.iter().find(|op| op.full_name() == full_name).map(|op| op.get())
    }
}
