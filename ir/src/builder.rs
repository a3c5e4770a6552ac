//! What generated builders are made of.
//!
//! A builder is generic over a [`Handle`], so the same one adds an op to a graph, runs it at
//! once on tensors, or only infers its shapes.

mod call;
mod choices;
mod dtypes;
mod inference;
mod list;

pub(crate) use call::undeclared;
pub use call::{Call, Results};
pub use dtypes::{Choice, Of, of};
pub use inference::{Inference, Shaped};
pub use list::{ListChoice, OperandList, TypeList};

use opsmith_model::{Element, Result, Tensor};

/// What stands for a value where an op is used: its id in a graph, a tensor, or a type.
pub trait Handle: Sized {
    /// The handle with its dtype in the Rust type: `Value<T>`, `Tensor<T>` or `Shaped<T>`.
    type Of<T: Element>: Operand<T, Self> + Clone;
    /// What an op with no results gives.
    type Done;

    /// The caller has checked that the dtype is `T`.
    #[doc(hidden)]
    fn assume<T: Element>(self) -> Self::Of<T>;
}

/// A place where ops are used: a graph, an eager runtime, or [`Inference`].
#[diagnostic::on_unimplemented(
    message = "these operands cannot be used in `{Self}`",
    note = "a `Graph` takes `Value`s, and `Eager` takes `Tensor`s"
)]
pub trait Context<H: Handle> {
    /// Checks one use of an op, and carries it out.
    fn apply(&mut self, call: Call<H>) -> Result<Results<H>>;
}

/// A value of dtype `T` that an op can take.
#[diagnostic::on_unimplemented(
    message = "expected a tensor of `{T}`, found `{Self}`",
    label = "this operand does not fit",
    note = "operands that share a type parameter must have one dtype; `tf::cast` converts"
)]
pub trait Operand<T, H> {
    /// The untyped handle.
    fn into_handle(self) -> H;
}

#[diagnostic::do_not_recommend]
impl<T, H, O: Operand<T, H> + Clone> Operand<T, H> for &O {
    #[inline]
    fn into_handle(self) -> H {
        self.clone().into_handle()
    }
}

impl Handle for Tensor {
    type Of<T: Element> = Tensor<T>;
    type Done = ();

    #[inline]
    fn assume<T: Element>(self) -> Tensor<T> {
        self.typed().expect("`bind` gave the result the builder's dtype")
    }
}

impl<T: Element> Operand<T, Tensor> for Tensor<T> {
    #[inline]
    fn into_handle(self) -> Tensor {
        self.into_dyn()
    }
}
