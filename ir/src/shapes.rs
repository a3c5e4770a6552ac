//! Shape functions of built-in ops that the signature language cannot state.

mod gather;
mod slice;

pub use gather::{GatherAxes, gather};
pub use slice::{Cut, StridedSlice, slice, split_v, strided_slice};
