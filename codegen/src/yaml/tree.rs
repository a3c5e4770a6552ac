//! YAML as a tree that remembers where each node was written.

use opsmith_syntax::{Diagnostic, Source, Span};
use rustc_hash::FxHashSet;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::{cell::Cell, fmt, sync::Arc};

/// The deepest that `[` and `{` may nest. The parser's time grows with the square of it.
const MAX_BRACKETS: usize = 256;

/// How many times its own size a file may grow through aliases.
const MAX_GROWTH: usize = 32;

#[derive(Clone)]
pub(super) struct Node {
    /// The node's text, or else the nearest key.
    pub span: Span,
    pub value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    Bool(bool),
    Int(i64),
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
            Value::Bool(flag) => flag.to_string(),
            Value::Int(int) => int.to_string(),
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

/// Parses each document of a file.
pub(super) fn parse(source: &Arc<Source>) -> Result<Vec<Node>, Diagnostic> {
    check_brackets(source)?;
    let budget = Cell::new((source.text.len() + 1024) * MAX_GROWTH);
    let seed = Seed { near: &source.span(0..0), budget: &budget };
    let documents = serde_yaml::Deserializer::from_str(&source.text);
    documents.map(|it| seed.deserialize(it)).collect::<Result<_, _>>().map_err(|error| {
        let at = error.location().map_or(0, |location| location.index());
        let error = error.to_string();
        let message = error.split(" at line ").next().unwrap_or_default();
        let help = "quote text that starts with a bracket, or that holds `: ` or ` #`";
        let is_syntax = message.starts_with("did not find") || message.ends_with("this context");
        Diagnostic::new(source.span(at..at), message).help(is_syntax.then(|| help.to_owned()))
    })
}

fn check_brackets(source: &Arc<Source>) -> Result<(), Diagnostic> {
    let mut depth = 0usize;
    for (at, byte) in source.text.bytes().enumerate() {
        match byte {
            b'[' | b'{' if depth == MAX_BRACKETS => {
                let message = format!("brackets nest deeper than the limit of {MAX_BRACKETS}");
                return Err(Diagnostic::new(source.span(at..at + 1), message));
            }
            b'[' | b'{' => depth += 1,
            // In prose, a parenthesis closes a range: `[0, n)`.
            b']' | b'}' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Builds a node. The parser gives no places, but lends plain text straight from the source.
#[derive(Clone, Copy)]
struct Seed<'a> {
    near: &'a Span,
    budget: &'a Cell<usize>,
}

impl Seed<'_> {
    fn node<E: de::Error>(self, value: Value) -> Result<Node, E> {
        let size = 1 + if let Value::Text(text) = &value { text.len() } else { 0 };
        let left = self.budget.get().checked_sub(size).ok_or_else(|| {
            E::custom(format_args!("aliases make this file over {MAX_GROWTH} times as large"))
        })?;
        self.budget.set(left);
        Ok(Node { span: self.near.clone(), value })
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        from.deserialize_any(self)
    }
}

/// A key is text, even if it looks like a number.
struct Key<'a>(Seed<'a>);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        from.deserialize_str(self.0)
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("plain text, or text in quotes")
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.node(Value::Null)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.node(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Node, E> {
        self.node(Value::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, int: i64) -> Result<Node, E> {
        self.node(Value::Int(int))
    }

    fn visit_u64<E: de::Error>(self, int: u64) -> Result<Node, E> {
        self.node(int.try_into().map_or_else(|_| Value::Text(int.to_string()), Value::Int))
    }

    fn visit_f64<E: de::Error>(self, real: f64) -> Result<Node, E> {
        self.node(Value::Text(format!("{real:?}")))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        let mut node = self.node(Value::Text(text.into()))?;
        let after_key = &self.near.source.text[self.near.range.end..];
        if after_key.starts_with(": |") {
            let block = after_key.split_inclusive('\n').take(1 + text.lines().count());
            node.span.range.end += block.map(str::len).sum::<usize>().saturating_sub(1);
        }
        Ok(node)
    }

    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Node, E> {
        let mut node = self.node(Value::Text(text.into()))?;
        let source = &self.near.source.text;
        if source.as_bytes().as_ptr_range().contains(&text.as_ptr()) {
            let start = text.as_ptr().addr() - source.as_ptr().addr();
            node.span.range = start..start + text.len();
        }
        Ok(node)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| from.next_element_seed(self).transpose());
        self.node(Value::List(items.collect::<Result<_, _>>()?))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut from: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = from.next_key_seed(Key(self))? {
            let node = from.next_value_seed(Seed { near: &key.span, ..self })?;
            entries.push(Entry { key: key.text().unwrap_or_default(), span: key.span, node });
        }
        self.node(Value::Map(entries))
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
