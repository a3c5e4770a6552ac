//! The ops that a program may use, by name.

use crate::{Definition, Dialect, Embedded};
use opsmith_model::compose::STOCK;
use opsmith_model::words::{either, hint};
use opsmith_model::{Result, bail, ensure};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// Definitions by name, for reading programs.
#[derive(Clone, Default)]
pub struct Registry {
    ops: FxHashMap<String, Entry>,
    dialects: BTreeSet<String>,
    embedded: Vec<Dialect>,
}

#[derive(Clone)]
enum Entry {
    Embedded(&'static Embedded),
    Loaded(Definition),
}

impl Entry {
    fn get(&self) -> &Definition {
        match self {
            Self::Embedded(embedded) => embedded.get(),
            Self::Loaded(definition) => definition,
        }
    }
}

impl Registry {
    /// A registry of these dialects. Fails if two define the same op.
    pub fn of(dialects: &[&Dialect]) -> Result<Self> {
        let mut registry = Self::default();
        dialects.iter().try_for_each(|dialect| registry.add(dialect)).map(|()| registry)
    }

    /// Adds a dialect's ops. Fails if one is there already.
    pub fn add(&mut self, dialect: &Dialect) -> Result<()> {
        self.embedded.push(*dialect);
        let mut ops = dialect.ops.iter();
        ops.try_for_each(|op| self.insert(dialect.name, op.full_name(), Entry::Embedded(op)))
    }

    /// Adds an op that was read at run time. Fails if it is there already.
    pub fn define(&mut self, definition: Definition) -> Result<()> {
        self.define_all([definition])
    }

    /// Adds ops that were read at run time. They can call one another, and those already here.
    pub fn define_all(&mut self, definitions: impl IntoIterator<Item = Definition>) -> Result<()> {
        let mut linked = Definition::link(definitions.into_iter().collect(), self).into_iter();
        linked
            .try_for_each(|it| self.insert(&it.dialect, it.full_name(), Entry::Loaded(it.clone())))
    }

    pub(crate) fn embedded(&self) -> &[Dialect] {
        &self.embedded
    }

    fn insert(&mut self, dialect: &str, full_name: &str, entry: Entry) -> Result<()> {
        ensure!(!self.ops.contains_key(full_name), "`{full_name}` is already registered");
        self.dialects.insert(dialect.into());
        self.ops.insert(full_name.into(), entry);
        Ok(())
    }

    /// The op with this full name: `tf.MatMul`.
    pub fn get(&self, full_name: &str) -> Option<&Definition> {
        self.ops.get(full_name).map(Entry::get)
    }

    /// The full name of every op.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.ops.keys()
    }

    /// Whether any op of this dialect is here.
    pub fn has_dialect(&self, dialect: &str) -> bool {
        self.dialects.contains(dialect)
    }

    /// The op that a GraphDef calls `name`: that of the one dialect which has it, or a full name.
    /// A name that TensorFlow has means its op.
    pub fn resolve(&self, name: &str) -> Result<&Definition> {
        if let Some(stock) = self.get(&format!("{STOCK}.{name}")).filter(|it| it.is_stock()) {
            return Ok(stock);
        }
        let within =
            self.dialects.iter().filter_map(|dialect| self.get(&format!("{dialect}.{name}")));
        match within.chain(self.get(name)).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => {
                let known = self.ops.keys().filter_map(|full| Some(full.split_once('.')?.1));
                bail!("unknown op `{name}`{}", hint(name, known))
            }
            ref several => {
                bail!(
                    "`{name}` may be {}; rename one, or write the full name",
                    either(several.iter().map(|it| it.full_name()))
                )
            }
        }
    }

    /// Every op, in the order of their full names.
    pub fn ops(&self) -> Vec<&Definition> {
        let mut ops: Vec<_> = self.ops.values().map(Entry::get).collect();
        ops.sort_by_key(|op| op.full_name());
        ops
    }
}
