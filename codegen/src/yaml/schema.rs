//! The keys of a file. Types, shapes and expressions are text, written as in `op!`.

use opsmith_model::ods::{
    AttrConstraint, Effect, OdsTrait, RegionDef, SuccessorDef, TypeConstraint,
};
use opsmith_model::{Arity, AttrValue, DType, Deprecation, Derivation, Trait};
use serde::{Deserialize, Serialize};

/// The newest version of this layout. A change that alters the meaning of a file raises it.
pub(super) const VERSION: u32 = 1;

/// One YAML document. `Named` is a mapping from names, which a reader walks itself for its spans.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Document<Named: Default> {
    pub version: Option<u32>,
    pub dialect: Option<String>,
    pub ops: Named,
    pub overlays: Named,
}

/// A definition, or what an overlay adds to one.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Op<Named: Default> {
    pub summary: Option<String>,
    pub description: Option<String>,
    pub rust_name: Option<String>,
    pub traits: Vec<Trait>,
    pub deprecation: Option<Deprecation>,
    pub inputs: Named,
    pub outputs: Named,
    pub attrs: Named,
    pub order: Vec<String>,
    pub r#where: Vec<String>,
    pub shape_fn: Option<String>,
    pub cpp_shape_fn: Option<String>,
    pub body: Option<String>,
    pub gradient: Option<String>,
    pub rewrites: Vec<String>,
    pub regions: Vec<RegionDef>,
    pub successors: Vec<SuccessorDef>,
    pub ods_traits: Vec<OdsTrait>,
    pub effects: Vec<Effect>,
}

/// An input or output, in full.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Arg {
    pub r#type: Option<String>,
    pub shape: Option<String>,
    pub value: Option<String>,
    pub doc: Option<String>,
    pub full_type: Option<String>,
    pub effects: Vec<Effect>,
    /// These three stand in for `type` where `op!` has no words for it.
    pub arity: Option<Arity>,
    pub r#ref: bool,
    pub constraint: Option<TypeConstraint>,
}

/// An attr, in full.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Attr {
    pub r#type: Option<String>,
    pub doc: Option<String>,
    pub derived: Option<Derivation>,
    /// These three hold what `type` has no words for.
    pub foreign_default: Option<AttrValue>,
    pub dtypes: Vec<DType>,
    pub choices: Vec<String>,
    pub constraint: Option<AttrConstraint>,
}
