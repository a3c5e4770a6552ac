//! Dtypes that a caller chooses, and sets of dtypes as traits.

use opsmith_model::{DType, Dyn, Element};
use std::marker::PhantomData;

/// A dtype, or a tuple of dtypes, as an argument. [`of`] makes one.
pub struct Of<T>(PhantomData<fn() -> T>);

/// Names a dtype where no operand implies it: `tf::cast(x, of::<f64>())`.
///
/// A tuple names a type list: `of::<(f32, i32)>()`.
pub const fn of<T>() -> Of<T> {
    Of(PhantomData)
}

/// A choice of dtype: `of::<f32>()`, or a [`DType`], which gives [`Dyn`] values.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name a dtype",
    note = "write `of::<f32>()`, or pass a `DType`"
)]
pub trait Choice<T> {
    /// The dtype.
    fn dtype(self) -> Option<DType>;
}

impl<T: Element> Choice<T> for Of<T> {
    fn dtype(self) -> Option<DType> {
        T::DTYPE
    }
}

impl Choice<Dyn> for DType {
    fn dtype(self) -> Option<DType> {
        Some(self)
    }
}

/// Declares the trait of a set of dtypes. `Float |` takes in every `T: Float`.
#[doc(hidden)]
#[macro_export]
macro_rules! dtype_set {
    ($name:ident = Float $(| $member:ident)*; $doc:literal, $label:literal) => {
        $crate::dtype_set!(@declare $name $($member: NotFloating,)*; $doc, $label);
        #[diagnostic::do_not_recommend]
        impl<T: $crate::Float> $name<$crate::element::Floating> for T {}
    };
    ($name:ident = $($member:ident)|*; $doc:literal, $label:literal) => {
        $crate::dtype_set!(
            @declare $name Dyn: Floating, $($member: <$member as Element>::Family,)*; $doc, $label
        );
    };
    (@declare $name:ident $($member:ident: $family:ty,)*; $doc:literal, $label:literal) => {
        #[doc = $doc]
        #[diagnostic::on_unimplemented(
            message = "this op does not take `{Self}` tensors",
            label = $label,
            note = "convert the tensor with `tf::cast`"
        )]
        pub trait $name<Family = <Self as $crate::Element>::Family>: $crate::Element {}
        const _: () = {
            #[allow(unused_imports)]
            use $crate::element::*;
            $(#[diagnostic::do_not_recommend] impl $name<$family> for $member {})*
        };
    };
}
