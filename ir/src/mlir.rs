//! MLIR's text: its types and attributes, and how they map to opsmith's.

mod affine;
mod attribute;
mod dense;
mod dtype;
mod lexer;
mod number;
mod text;
mod types;
mod value;

pub use affine::AffineMap;
pub use attribute::Attribute;
pub use dense::Dense;
pub use lexer::Lexer;
pub use number::Scalar;
pub use types::{Container, MlirType, ShapedType, Signedness};

use lexer::{Name, Quoted};

#[cfg(test)]
mod attribute_tests;
