//! Using builders on types alone: each op's shape function.

use super::{Call, Context, Handle, Of, Operand, Results};
use opsmith_model::{DType, Dyn, Element, Fact, Native, Result, Shape, Tensor, Type};
use std::{fmt, marker::PhantomData};

/// A tensor of which only the dtype and something of the shape are known.
pub struct Shaped<T = Dyn>(Fact, PhantomData<T>);

impl<T: Native> Of<T> {
    /// An operand for a builder's `infer`: `of::<f32>().shaped([-1, 3])`.
    pub fn shaped(self, shape: impl Into<Shape>) -> Shaped<T> {
        Fact::from(Type::Tensor(T::NATIVE, shape.into())).assume()
    }
}

impl Shaped {
    /// An operand whose dtype is known only at run time.
    pub fn new(dtype: DType, shape: impl Into<Shape>) -> Self {
        Fact::from(Type::Tensor(dtype, shape.into())).assume()
    }
}

impl<T: Element> Shaped<T> {
    /// An operand whose elements are known too, such as a list of axes.
    pub fn constant(tensor: impl Into<Tensor<T>>) -> Self {
        Fact::constant(&tensor.into().into_dyn()).assume()
    }

    /// The type.
    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    /// The shape.
    pub fn shape(&self) -> &Shape {
        self.0.ty.shape()
    }
}

impl<T> Clone for Shaped<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> fmt::Debug for Shaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.ty, f)
    }
}

impl<T> Operand<T, Fact> for Shaped<T> {
    fn into_handle(self) -> Fact {
        self.0
    }
}

impl Handle for Fact {
    type Of<T: Element> = Shaped<T>;
    type Done = ();

    fn assume<T: Element>(self) -> Shaped<T> {
        Shaped(self, PhantomData)
    }
}

/// The context that checks an op and infers its results, and does nothing else.
pub struct Inference;

impl Context<Fact> for Inference {
    fn apply(&mut self, call: Call<Fact>) -> Result<Results<Fact>> {
        let bound = call.bind(&call.operands)?;
        Ok(Results::new(bound.results.into(), bound.result_groups, ()))
    }
}
