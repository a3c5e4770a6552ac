//! Graphs of opsmith ops: building, verifying, inferring shapes, GraphDef.
//!
//! Generated code is a typed face on this crate, which it imports as `ir`.

mod attrs;
mod bind;
mod builder;
mod compose;
mod definition;
mod dot;
mod flow;
mod graph;
mod graph_def;
mod infer;
mod kernel;
pub mod mlir;
mod pass;
mod predicate;
mod registry;
mod saved_model;
pub mod shapes;
mod verify;

pub use attrs::Attrs;
pub use bind::{Bound, Unchecked, Usage, bind, unchecked};
pub use builder::{
    Call, Choice, Context, Handle, Inference, ListChoice, Of, Operand, OperandList, Results,
    Shaped, TypeList, of,
};
pub use compose::{Composer, Sketch};
pub use definition::{Definition, Dialect, Embedded};
pub use flow::Flow;
pub use graph::{
    Block, BlockId, Builtin, Closed, Closure, Format, Glue, Graph, Handles, Islands, MAX_NESTING,
    Op, OpId, Origins, Placement, Region, RegionId, Resource, Rewriter, Signature, Value, ValueId,
    Verbatim, Verified, Visitor,
};
pub use infer::{Facts, known_tensor};
pub use kernel::{Frame, Kernel, OpenOutput, Output, Slot};
pub use opsmith_model::rule::{Inferred, ShapeContext, ShapeFunction};
pub use opsmith_model::{
    AttrValue, BStr, BString, DType, Dyn, Element, Error, ErrorKind, Fact, Float, FromAttr,
    FuncRef, Native, Result, Shape, Tensor, Type, bf16, element, f16,
};
pub use pass::{DeclaredPass, OptionInfo, PassInfo, PassOption, Registers};
pub use registry::Registry;
pub use saved_model::SavedModel;
#[doc(hidden)]
pub use std::marker::PhantomData;
pub use verify::{Finding, Hooks, Severity};
