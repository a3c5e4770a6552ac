//! Tensors that stand for an object of the runtime, such as a variable or a list.

use super::{Tensor, Untyped};
use crate::element::{Resource, Storage, Variant};
use crate::{DType, Element};
use bytemuck::TransparentWrapper;
use std::{any::Any, fmt::Display, sync::Arc};

/// What a `resource` or `variant` tensor holds. The tensor prints as the object does.
///
/// Objects are counted, not traced: one that can change must never come to hold its own handle.
pub trait Object: Any + Display + Send + Sync {}

impl Tensor<Resource> {
    /// A scalar that refers to state, which all its clones share.
    pub fn resource(object: impl Object) -> Self {
        Self::wrap(holding(DType::Resource, object))
    }
}

impl Tensor<Variant> {
    /// A scalar that holds a value which is not a tensor.
    pub fn variant(object: impl Object) -> Self {
        Self::wrap(holding(DType::Variant, object))
    }
}

fn holding(dtype: DType, object: impl Object) -> Untyped {
    let storage = Arc::new(Storage::Object(Box::new(object)));
    Untyped { dtype, shape: Default::default(), storage, range: 0..1 }
}

impl<T: Element> Tensor<T> {
    /// The object that a handle holds, if it is an `O`.
    #[inline]
    pub fn object<O: Object>(&self) -> Option<&O> {
        (self.any_object()? as &dyn Any).downcast_ref()
    }

    /// The object, to change. It is cloned first if another tensor shares it.
    #[inline]
    pub fn object_mut<O: Object + Clone>(&mut self) -> Option<&mut O> {
        if !self.is_unique() {
            self.0.storage = Arc::new(Storage::Object(Box::new(self.object::<O>()?.clone())));
        }
        let Storage::Object(object) = Arc::get_mut(&mut self.0.storage)? else { return None };
        (&mut **object as &mut dyn Any).downcast_mut()
    }

    pub(super) fn any_object(&self) -> Option<&dyn Object> {
        if let Storage::Object(object) = &*self.0.storage { Some(&**object) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fmt;

    #[derive(Clone)]
    struct Count(u32);

    impl Object for Count {}

    impl Display for Count {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "<{}>", self.0)
        }
    }

    #[test]
    fn a_shared_object_is_cloned_before_it_changes() {
        let first = Tensor::variant(Count(1));
        let mut second = first.clone();
        assert_eq!(first, second);
        second.object_mut::<Count>().unwrap().0 += 1;
        assert_ne!(first, second);
        assert_eq!(format!("{first:?} {second}"), "variant[] <1> <2>");
        assert!(Tensor::scalar(1f32).object::<Count>().is_none());
    }
}
