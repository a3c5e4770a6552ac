//! Namespaces and classes, and the names declared in them.

use super::token::{Kind, Token};
use rustc_hash::FxHashMap;

/// Declarations inside more namespaces and classes than this are not seen.
const MAX_DEPTH: usize = 64;

/// A word that is declared in more scopes than this is only looked for in the enclosing ones.
const MAX_NAMESAKES: usize = 64;

/// Follows the braces of a file, and keeps a `T` for each name that is declared outside code.
pub struct Scopes<'a, T> {
    /// The names of the enclosing namespaces and classes.
    path: Vec<&'a str>,
    /// The length of `path` outside each of their braces.
    outer: Vec<usize>,
    /// How many other braces are open, such as those of a function.
    blocks: usize,
    declared: FxHashMap<Vec<&'a str>, T>,
    /// The full names that end in each word.
    by_word: FxHashMap<&'a str, Vec<Vec<&'a str>>>,
}

impl<'a, T> Scopes<'a, T> {
    pub fn new() -> Self {
        let (declared, by_word) = Default::default();
        Self { path: Vec::new(), outer: Vec::new(), blocks: 0, declared, by_word }
    }

    /// Whether this is inside a function or an initialiser.
    pub fn in_block(&self) -> bool {
        self.blocks > 0
    }

    /// Enters the braces that follow `head`.
    pub fn open(&mut self, head: &[Token<'a>]) {
        self.enter(scope_names(head));
    }

    /// Enters the scope of these names, or else a block.
    pub fn enter(&mut self, names: Option<Vec<&'a str>>) {
        match names {
            Some(names) if !self.in_block() && self.path.len() + names.len() <= MAX_DEPTH => {
                self.outer.push(self.path.len());
                self.path.extend(names);
            }
            _ => self.blocks += 1,
        }
    }

    pub fn close(&mut self) {
        match self.blocks {
            0 => self.path.truncate(self.outer.pop().unwrap_or(0)),
            _ => self.blocks -= 1,
        }
    }

    pub fn declare(&mut self, name: &'a str, meaning: T) {
        let full = [&self.path[..], &[name]].concat();
        if !self.in_block() && self.declared.insert(full.clone(), meaning).is_none() {
            self.by_word.entry(name).or_default().push(full);
        }
    }

    /// The full name and the meaning of `name` here. A name that no enclosing scope declares
    /// must have come through a `using`, so it is looked for everywhere, and must be unique.
    pub fn resolve(&self, name: &[&'a str], global: bool) -> Option<(&[&'a str], &T)> {
        let get = |full: &[&'a str]| self.declared.get_key_value(full);
        let innermost = if global { 0 } else { self.path.len() };
        let mut enclosing = (0..=innermost).rev().map(|len| [&self.path[..len], name].concat());
        let found = enclosing.find_map(|full| get(&full)).or_else(|| {
            let namesakes =
                self.by_word.get(name.last()?).filter(|it| it.len() <= MAX_NAMESAKES)?;
            let mut all = namesakes.iter().filter(|it| it.ends_with(name));
            get(all.next().filter(|_| all.next().is_none())?)
        });
        found.map(|(full, meaning)| (&full[..], meaning))
    }
}

/// The names that the braces after `head` add to the path; `None` if they hold code.
fn scope_names<'a>(head: &[Token<'a>]) -> Option<Vec<&'a str>> {
    if let [.., Token { text: "extern", .. }, Token { kind: Kind::String, .. }] = head {
        return Some(Vec::new());
    }
    let keyword =
        head.iter().rposition(|it| matches!(it.text, "namespace" | "class" | "struct"))?;
    let rest = &head[keyword + 1..];
    if rest.iter().any(|token| matches!(token.text, "(" | "=")) {
        return None;
    }
    let names = rest.iter().take_while(|token| !matches!(token.text, ":" | "<" | "final"));
    Some(names.filter(|token| token.is_name()).map(|token| token.text).collect())
}
