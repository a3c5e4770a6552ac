//! YAML as a tree that remembers where each node was written.

use opsmith_syntax::{Diagnostic, Span};
use rustc_hash::FxHashSet;

#[derive(Clone)]
pub(super) struct Node {
    pub span: Span,
    pub value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    pub span: Span,
    pub node: Node,
}

impl Node {
    pub fn entries(&self) -> Result<&[Entry], Diagnostic> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(Diagnostic::new(self.span.clone(), "expected a mapping")
                .help("write `name: ...` on each line, with no dash in front".to_owned())),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node)
    }

    /// The entries under `key`; none if it is absent.
    pub fn entries_of(&self, key: &str) -> Result<&[Entry], Diagnostic> {
        self.get(key).map_or(Ok(&[]), Self::entries)
    }

    /// The place of the value under `key`, or else of this node.
    pub fn span_of(&self, key: &str) -> &Span {
        &self.get(key).unwrap_or(self).span
    }

    /// The node as text. A list is text in brackets, so `[m, n]` and `[T; N]` need no quotes.
    pub fn text(&self) -> Option<String> {
        Some(match &self.value {
            Value::Text(text) => text.clone(),
            Value::List(items) => {
                format!(
                    "[{}]",
                    items.iter().map(Self::text).collect::<Option<Vec<_>>>()?.join(", ")
                )
            }
            Value::Null | Value::Map(_) => return None,
        })
    }
}

/// Refuses a key that a mapping has twice, where YAML would let one win.
pub(super) fn check_unique(entries: &[Entry]) -> Result<(), Diagnostic> {
    let mut seen = FxHashSet::default();
    entries.iter().find(|entry| !seen.insert(&entry.key)).map_or(
        Ok(()),
        |Entry { key, span, .. }| {
            Err(Diagnostic::new(span.clone(), format!("`{key}` is given twice"))
                .help("remove one, or merge the two".to_owned()))
        },
    )
}
