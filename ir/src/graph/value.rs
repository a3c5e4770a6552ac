//! Handles to the values of a graph.

use super::OpId;
use crate::{Handle, Operand};
use opsmith_model::{Dyn, Element};
use std::{fmt, marker::PhantomData};

/// A value in a [`Graph`](super::Graph), whatever its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId {
    pub(super) graph: u32,
    pub(super) index: u32,
}

impl ValueId {
    /// The value's position in its graph.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }
}

/// A value in a [`Graph`](super::Graph) whose dtype is `T`.
pub struct Value<T = Dyn>(ValueId, PhantomData<T>);

impl<T> Value<T> {
    pub(super) fn assume(id: ValueId) -> Self {
        Self(id, PhantomData)
    }

    /// The untyped id.
    pub fn id(self) -> ValueId {
        self.0
    }

    /// Moves the dtype from the Rust type to run time.
    pub fn into_dyn(self) -> Value {
        Value::assume(self.0)
    }
}

impl<T> Clone for Value<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Value<T> {}

impl<T, U> PartialEq<Value<U>> for Value<T> {
    fn eq(&self, other: &Value<U>) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Value<T> {}

impl<T> fmt::Debug for Value<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0.index)
    }
}

impl<T> From<Value<T>> for ValueId {
    fn from(value: Value<T>) -> Self {
        value.0
    }
}

impl<T> Operand<T, ValueId> for Value<T> {
    fn into_handle(self) -> ValueId {
        self.0
    }
}

#[diagnostic::do_not_recommend]
impl Operand<Dyn, ValueId> for ValueId {
    fn into_handle(self) -> ValueId {
        self
    }
}

impl Handle for ValueId {
    type Of<T: Element> = Value<T>;
    type Done = OpId;

    fn assume<T: Element>(self) -> Value<T> {
        Value::assume(self)
    }
}
