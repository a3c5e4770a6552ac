//! MLIR text as a tree, with its names not yet resolved.

use super::location::{Location, Locations};
use crate::graph::{Kind, Node};
use crate::{Builtin, Registry};
use opsmith_model::words::hint;
use opsmith_model::{Error, Type};
use smallvec::SmallVec;
use std::rc::Rc;

/// A whole text.
pub struct File<'a> {
    /// The parts between `// -----` lines that hold any op.
    pub parts: Vec<Part<'a>>,
    /// The `{-# ... #-}` sections, which hold the data of `dense_resource` attrs.
    pub metadata: Vec<&'a str>,
}

#[derive(Default)]
pub struct Part<'a> {
    pub ops: Vec<Operation<'a>>,
    pub locations: Locations<'a>,
}

pub struct Operation<'a> {
    /// The op's kind, line and attrs.
    pub node: Node,
    pub offset: usize,
    /// Each name that it defines, and for how many results: `%r:2`.
    pub names: SmallVec<[(Word<'a>, usize); 2]>,
    pub operands: Vec<Use<'a>>,
    pub successors: Vec<Word<'a>>,
    pub regions: Vec<Vec<Block<'a>>>,
    pub results: SmallVec<[Rc<Type>; 2]>,
    pub location: Location<'a>,
    /// The operands of the `tf_executor.island` that `wraps` it.
    pub island: Option<Vec<Use<'a>>>,
}

impl<'a> Operation<'a> {
    pub fn new(node: Node, offset: usize) -> Self {
        let (names, operands, successors, regions, results, location) = Default::default();
        Self { node, offset, names, operands, successors, regions, results, location, island: None }
    }

    pub fn is(&self, full_name: &str) -> bool {
        self.node.kind.full_name() == full_name
    }

    /// The only block of its only region.
    pub fn body(&mut self) -> Option<&mut Block<'a>> {
        let [region] = &mut self.regions[..] else { return None };
        if let [block] = &mut region[..] { Some(block) } else { None }
    }
}

#[derive(Default)]
pub struct Block<'a> {
    pub label: Option<Word<'a>>,
    pub arguments: Vec<(Word<'a>, Rc<Type>)>,
    pub ops: Vec<Operation<'a>>,
}

/// The name of a value or block, with its sigil.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub offset: usize,
}

/// A use of a value: `%r#1`, with the type that the op states for it.
#[derive(Clone)]
pub struct Use<'a> {
    pub name: Word<'a>,
    pub index: usize,
    pub ty: Rc<Type>,
}

/// What the op with this full name is.
pub fn kind_of(full_name: &str, registry: &Registry) -> Kind {
    if let Some(def) =
        Builtin::named(full_name).map(Builtin::definition).or(registry.get(full_name))
    {
        return Kind::Known(def.clone());
    }
    if !full_name.split_once('.').is_some_and(|(dialect, _)| registry.has_dialect(dialect)) {
        return Kind::Opaque(full_name.into());
    }
    let message = format!("unknown op `{full_name}`{}", hint(full_name, registry.names()));
    Kind::Unknown(full_name.into(), Error::invalid(message))
}
