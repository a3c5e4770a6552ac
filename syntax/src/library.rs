//! The ops that definitions may call: one another, and the built-in ones.

use crate::Diagnostics;
use opsmith_model::OpDef;
use opsmith_model::compose::{Library, STOCK};
use std::cell::{Cell, LazyCell, OnceCell};
use std::collections::HashMap;

/// The signatures of the built-in ops. The macro checks calls long before those ops are compiled.
const BUILT_IN: &str = include_str!("built_in.jsonl");

/// Where the repository keeps [`built_in_signatures`].
#[doc(hidden)]
pub const BUILT_IN_PATH: &str = "syntax/src/built_in.jsonl";

/// A line for each op, in the order of their names: the name, and the signature as JSON.
#[doc(hidden)]
pub fn built_in_signatures<'a>(defs: impl Iterator<Item = &'a OpDef>) -> String {
    let line = |def: &OpDef| {
        let line = serde_json::to_string(&(&def.name, def.signature()));
        line.expect("a definition has only string keys") + "\n"
    };
    let mut lines: Vec<_> = defs.map(line).collect();
    lines.sort();
    lines.concat()
}

/// Each built-in op's line, and its signature once something has called it.
type BuiltIn = HashMap<&'static str, (&'static str, OnceCell<OpDef>)>;

/// The library against which to [check the calls](OpDef::check_calls) of some definitions.
pub struct Callable<'a> {
    own: HashMap<&'a str, HashMap<&'a str, &'a OpDef>>,
    built_in: LazyCell<BuiltIn>,
    /// How often the names of a known dialect have been asked for, which only an error does.
    suggestions: Cell<usize>,
}

impl<'a> Callable<'a> {
    /// These ops, and the built-in ones.
    pub fn new(defs: impl IntoIterator<Item = &'a OpDef>) -> Self {
        let mut own = HashMap::<_, HashMap<_, _>>::new();
        for def in defs {
            own.entry(&*def.dialect).or_default().insert(&*def.name, def);
        }
        let index = || {
            let entry =
                |line: &'static str| Some((line.split('"').nth(1)?, (line, OnceCell::new())));
            BUILT_IN.lines().filter_map(entry).collect()
        };
        Self { own, built_in: LazyCell::new(index), suggestions: Cell::new(0) }
    }
}

impl Library for Callable<'_> {
    fn op(&self, dialect: &str, name: &str) -> Option<&OpDef> {
        let built_in = || {
            let (line, signature) = self.built_in.get(name).filter(|_| dialect == STOCK)?;
            let decode = || serde_json::from_str::<(String, OpDef)>(line);
            Some(signature.get_or_init(|| decode().expect("`gen` wrote this line").1))
        };
        self.own.get(dialect).and_then(|ops| ops.get(name).copied()).or_else(built_in)
    }

    fn names(&self, dialect: &str) -> Vec<&str> {
        let own = self.own.get(dialect).into_iter().flat_map(HashMap::keys).copied();
        let built_in = self.built_in.keys().copied().filter(|_| dialect == STOCK);
        // A suggestion looks at each name. An error that will not be shown needs only one, which
        // says that the dialect is known; one that is shown may ask about two dialects.
        let most = if self.suggestions.get() < 2 * Diagnostics::SHOWN { usize::MAX } else { 1 };
        let names: Vec<_> = own.chain(built_in).take(most).collect();
        self.suggestions.update(|asked| asked + usize::from(!names.is_empty()));
        names
    }
}
