//! How a graph holds its ops and values.
//!
//! Each pass copies a whole graph, and changes little of it. So all that is large about an op or a
//! value is shared with its copies.

use super::{BlockId, Builtin, OpId, RegionId, Signature, ValueId};
use crate::{Attrs, Definition};
use opsmith_model::{AttrValue, Error, Fact, Groups, Result, Type};
use smallvec::SmallVec;
use smol_str::SmolStr;
use std::ops::Range;
use std::slice;
use std::sync::{Arc, OnceLock};

/// What an op is.
#[derive(Clone)]
pub(crate) enum Kind {
    Known(Definition),
    /// The full name that a program gave, and why it has no definition.
    Unknown(String, Error),
    /// The full name of an op in MLIR text, of a dialect that is not loaded.
    Opaque(String),
}

impl Kind {
    #[inline]
    pub fn definition(&self) -> Option<&Definition> {
        if let Self::Known(def) = self { Some(def) } else { None }
    }

    #[inline]
    pub fn full_name(&self) -> &str {
        match self {
            Self::Known(def) => def.full_name(),
            Self::Unknown(name, _) | Self::Opaque(name) => name,
        }
    }

    pub(super) fn name(&self) -> &str {
        match self {
            Self::Known(def) => &def.name,
            Self::Unknown(name, _) | Self::Opaque(name) => {
                name.split_once('.').map_or(name, |(_, name)| name)
            }
        }
    }
}

/// The part of an op that does not depend on its place in a graph.
#[derive(Clone)]
pub(super) struct Essence {
    pub kind: Kind,
    pub device: String,
    pub attrs: Attrs,
    pub line: Option<u32>,
    pub properties: Box<[String]>,
    /// How operands and results divide among arguments; `None` if the op did not bind.
    pub groups: Option<(Groups, Groups)>,
    /// The attr `function_type`, once it has been parsed.
    pub signature: OnceLock<Box<Result<Signature>>>,
}

impl Essence {
    /// Whether the op only computes, as far as its definition and attrs tell: it neither declares
    /// nor names a symbol, is no control flow, and has no constraints but those of its signature.
    pub fn is_plain(&self) -> bool {
        let is_data = |(name, value): (&str, &AttrValue)| {
            let items =
                if let AttrValue::List(items) = value { items } else { slice::from_ref(value) };
            let may_name = |it: &AttrValue| {
                matches!(it, AttrValue::Func(_) | AttrValue::Foreign(_) | AttrValue::List(_))
            };
            name != "sym_name" && !items.iter().any(may_name)
        };
        self.kind.definition().is_some_and(Definition::only_computes)
            && self.attrs.iter().all(is_data)
    }
}

#[derive(Clone)]
pub(super) struct OpData {
    pub essence: Arc<Essence>,
    /// `None` until one is made up.
    pub name: Option<SmolStr>,
    pub operands: SmallVec<[ValueId; 2]>,
    pub controls: SmallVec<[OpId; 2]>,
    pub regions: SmallVec<[RegionId; 2]>,
    pub successors: Box<[BlockId]>,
    pub results: Range<u32>,
    pub block: Option<BlockId>,
    pub builtin: Option<Builtin>,
    /// Whether it is [plain](Essence::is_plain). Most ops are, which answers most questions about
    /// them with no look at their essence.
    pub is_plain: bool,
    /// Whether its name was chosen for it, and not made up.
    pub is_named: bool,
    /// Whether it was bound as it stands, so that the verifier need not bind it again.
    pub is_checked: bool,
}

impl OpData {
    /// Its essence, to change without changing its copies.
    pub fn essence_mut(&mut self) -> &mut Essence {
        Arc::make_mut(&mut self.essence)
    }
}

/// What is known of a value.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Typing {
    /// `None` for a result of an op that did not bind.
    pub fact: Option<Arc<Fact>>,
    /// The type that a program wrote, where inference knows more.
    pub written: Option<Arc<Type>>,
}

impl<F: Into<Fact>> From<Option<F>> for Typing {
    fn from(fact: Option<F>) -> Self {
        Self { fact: fact.map(|it| Arc::new(it.into())), written: None }
    }
}

#[derive(Clone)]
pub(super) struct ValueData {
    pub typing: Typing,
    /// `None` for a block's argument.
    pub op: Option<OpId>,
    pub block: Option<BlockId>,
}
