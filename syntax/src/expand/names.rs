//! Rust names for ops and their parts. Each depends only on its own op, so it is stable.

use super::{Extent, choices, kernel};
use opsmith_model::OpDef;
use proc_macro2::Ident;
use quote::format_ident;
use std::collections::{HashMap, HashSet};

/// Rust's keywords in every edition.
const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else \
    enum extern false final fn for gen if impl in let loop macro match mod move mut override priv \
    pub ref return self Self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

/// Names that generated code needs for itself.
const RESERVED: &str = "ir dtypes kernels bindings opsmith std H C JSON DEF DIALECT AsRef Into \
    IntoIterator None Ok Option Some Vec";

/// The words of a name: `Conv2DBackpropInput` has `Conv2D`, `Backprop` and `Input`.
fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()) {
        let bytes = part.as_bytes();
        let is_lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
        let starts_word =
            |&at: &usize| bytes[at].is_ascii_uppercase() && (is_lower(at - 1) || is_lower(at + 1));
        let mut start = 0;
        for end in (1..part.len()).filter(starts_word).chain([part.len()]) {
            words.push(&part[std::mem::replace(&mut start, end)..end]);
        }
    }
    words
}

/// A leading underscore stays, as it alone tells `_Send` from `Send`.
fn legal(original: &str, joined: String, stand_in: &str) -> String {
    let prefix = if original.starts_with('_') { "_" } else { "" };
    let name = match joined.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => format!("{prefix}{joined}"),
        false => format!("{prefix}{stand_in}{joined}"),
    };
    let is_taken = [KEYWORDS, RESERVED].iter().any(|list| list.split(' ').any(|word| word == name));
    if is_taken { name + "_" } else { name }
}

fn snake(name: &str, stand_in: &str) -> String {
    legal(name, words(name).join("_").to_ascii_lowercase(), stand_in)
}

pub(super) fn camel(name: &str, stand_in: &str) -> String {
    let capitalised =
        words(name).into_iter().map(|word| word[..1].to_ascii_uppercase() + &word[1..]);
    legal(name, capitalised.collect(), stand_in)
}

/// The name of a dialect's module.
pub fn module(dialect: &str) -> Ident {
    format_ident!("{}", snake(dialect, "dialect"))
}

/// The items that an op adds to its dialect's module.
pub(super) struct OpNames {
    pub function: Ident,
    pub builder: Ident,
    pub view: Ident,
    /// The struct of its results, if it has several outputs.
    pub outputs: Option<Ident>,
    /// The struct of a kernel's arguments, if it can have a kernel.
    pub args: Option<Ident>,
    /// The enum of each attr that has one.
    pub enums: Vec<Option<Ident>>,
}

impl OpNames {
    pub fn of(def: &OpDef, extent: Extent) -> Self {
        let name = def.rust_name.as_ref().unwrap_or(&def.name);
        let builder = camel(name, "Op");
        let stem = builder.trim_end_matches('_');
        let mut types = Scope::without([&builder]);
        let mut named = |suffix: &str| types.claim(format!("{stem}{suffix}"), "");
        Self {
            // The module of kernels knows the dialect as `ops`.
            function: Scope::without(["ops"]).value(name, "op"),
            view: named("View"),
            outputs: (def.outputs.len() > 1).then(|| named("Outputs")),
            args: (extent == Extent::Kernel && kernel::is_possible(def)).then(|| named("Args")),
            enums: (def.attrs.iter())
                .map(|attr| {
                    choices::has_enum(attr)
                        .then(|| named(camel(&attr.name, "Attr").trim_matches('_')))
                })
                .collect(),
            builder: format_ident!("{builder}"),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Ident> {
        let optional = [&self.outputs, &self.args].into_iter().chain(&self.enums).flatten();
        [&self.function, &self.builder, &self.view].into_iter().chain(optional)
    }
}

/// Two definitions that would have the same Rust name.
#[derive(Debug)]
pub struct Clash {
    /// The position of the earlier definition.
    pub first: usize,
    /// The position of the later one.
    pub second: usize,
    /// What is wrong; it names both.
    pub message: String,
    /// What to do about it.
    pub help: String,
}

pub(super) fn check_distinct(defs: &[&OpDef], names: &[OpNames]) -> Result<(), Vec<Clash>> {
    const RENAME: &str = "give one a `#[rust_name = \"...\"]`, or a `rust_name` in a YAML overlay";
    let (mut modules, mut items, mut clashes) = (HashMap::new(), HashMap::new(), Vec::new());
    for (second, (def, own)) in defs.iter().zip(names).enumerate() {
        let mut clash = |first, message, help: &str| {
            clashes.push(Clash { first, second, message, help: help.into() })
        };
        let module = module(&def.dialect);
        let first = *modules.entry(module.clone()).or_insert(second);
        if defs[first].dialect != def.dialect {
            let (a, b) = (&defs[first].dialect, &def.dialect);
            clash(
                first,
                format!("dialects `{a}` and `{b}` are both `{module}` in Rust"),
                "rename one",
            );
            continue;
        }
        let found = own.all().find_map(|name| {
            let first = *items.entry((&def.dialect, name)).or_insert(second);
            (first != second).then_some((first, name))
        });
        match found.map(|(first, name)| (first, name, defs[first].full_name(), def.full_name())) {
            Some((first, _, a, b)) if a == b => {
                clash(first, format!("`{a}` is defined twice"), "remove one")
            }
            Some((first, name, a, b)) => {
                clash(first, format!("`{a}` and `{b}` are both `{name}` in Rust"), RENAME)
            }
            None => {}
        }
    }
    if clashes.is_empty() { Ok(()) } else { Err(clashes) }
}

/// Hands out distinct names: a taken one gets a number.
pub(super) struct Scope {
    taken: HashSet<String>,
    /// The last number that each stem has tried, so that none is tried twice.
    numbers: HashMap<String, usize>,
}

impl Scope {
    pub fn without(taken: impl IntoIterator<Item = impl ToString>) -> Self {
        let taken = taken.into_iter().map(|name| name.to_string()).collect();
        Self { taken, numbers: HashMap::new() }
    }

    /// A name for a function, parameter or field.
    pub fn value(&mut self, name: &str, stand_in: &str) -> Ident {
        self.claim(snake(name, stand_in), "_")
    }

    /// A name for a type parameter.
    pub fn ty(&mut self, name: &str) -> Ident {
        self.claim(camel(name, "T"), "")
    }

    /// A name for a variant of an enum: `Nhwc` for `NHWC`.
    pub fn variant(&mut self, word: &str) -> Ident {
        let lowered = words(word).join("_").to_ascii_lowercase();
        self.claim(camel(&lowered, if word.is_empty() { "Empty" } else { "Case" }), "")
    }

    fn claim(&mut self, name: String, separator: &str) -> Ident {
        let stem = format!("{}{separator}", name.trim_end_matches('_'));
        let mut free = name;
        while !self.taken.insert(free.clone()) {
            let number = self.numbers.entry(stem.clone()).or_insert(1);
            *number += 1;
            free = format!("{stem}{number}");
        }
        format_ident!("{free}")
    }
}

#[test]
fn many_alike_names_are_numbered_in_linear_time() {
    let mut scope = Scope::without(["Case3"]);
    let names: Vec<_> = (0..50_000).map(|_| scope.variant("é")).collect();
    assert_eq!(names[..3], ["Case", "Case2", "Case4"]);
}
