//! The op definitions, types and tensors that all of opsmith shares.
//!
//! Every reader makes an [`OpDef`] and every emitter reads one. This crate has no parser.

mod attr;
pub mod body;
mod check;
pub mod compose;
mod def;
mod dtype;
pub mod element;
mod error;
mod expr;
mod groups;
pub mod input;
pub mod ods;
pub mod rule;
mod shape;
mod tensor;
mod types;
pub mod words;

pub use attr::{AttrDef, AttrKind, AttrValue, FromAttr, FuncRef, Real};
pub use bstr::{BStr, BString};
pub use check::{Fault, Place};
pub use def::{
    ArgDef, ArgType, Arity, Deprecation, Derivation, OpDef, Property, ShapeFn, Side, Trait,
};
pub use dtype::DType;
pub use element::{Dyn, Element, Float, Native};
pub use error::{Error, ErrorKind, Result};
pub use expr::{Expr, Infix, Prefix};
pub use groups::Groups;
pub use half::{bf16, f16};
pub use shape::{Dim, Dims, Shape};
pub use tensor::{Object, Tensor};
pub use types::{Fact, Type};

/// Keeps fields that hold their default out of a serialised definition.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
