//! Element-wise bodies as data.
//!
//! A definition's body is checked and flattened once, into a [`Body`]. With dtypes and attr values
//! it then becomes part of a [`Formula`], which a runtime evaluates. Adding several bodies to one
//! formula fuses them.

mod compile;
mod formula;
mod primitive;
mod template;

pub use compile::constant;
pub(crate) use compile::mismatch;
pub use formula::{Formula, Instr, Reg, Scalar, Term};
pub use primitive::{Binary, Unary};
pub use template::Body;
