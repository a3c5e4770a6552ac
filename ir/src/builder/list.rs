//! Type lists: tuples where the dtypes are known at compile time, vectors where they are not.

use super::{Handle, Of, Operand};
use opsmith_model::{DType, Dyn, Element};

/// The dtypes of a type list: a tuple of elements, or [`Dyn`].
pub trait TypeList {
    /// Values of these dtypes: a tuple, or a vector.
    type Of<H: Handle>;

    /// The caller has checked the number and the dtypes of the handles.
    #[doc(hidden)]
    fn assume<H: Handle>(handles: impl Iterator<Item = H>) -> Self::Of<H>;
}

/// Operands for a type list: a tuple of any values, or a slice, array or vector of [`Dyn`] ones.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of operands",
    note = "pass a tuple, such as `(x,)` or `(x, y)`, or a slice of `Dyn` values"
)]
pub trait OperandList<L, H> {
    /// The untyped handles.
    fn into_handles(self) -> impl IntoIterator<Item = H>;
}

/// A choice of type list: `of::<(f32, i32)>()`, or a slice, array or vector of [`DType`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name a list of dtypes",
    note = "write `of::<(f32, i32)>()`, or pass a slice of `DType`s"
)]
pub trait ListChoice<L> {
    /// The dtypes.
    fn dtypes(self) -> Option<Vec<DType>>;
}

impl TypeList for Dyn {
    type Of<H: Handle> = Vec<H::Of<Dyn>>;

    fn assume<H: Handle>(handles: impl Iterator<Item = H>) -> Self::Of<H> {
        handles.map(H::assume::<Dyn>).collect()
    }
}

macro_rules! dynamic_lists {
    ($([$($len:tt)*] $operands:ty, $dtypes:ty;)*) => {$(
        impl<H, O: Operand<Dyn, H> + Clone, $($len)*> OperandList<Dyn, H> for $operands {
            fn into_handles(self) -> impl IntoIterator<Item = H> {
                IntoIterator::into_iter(self).map(Operand::into_handle)
            }
        }

        impl<$($len)*> ListChoice<Dyn> for $dtypes {
            fn dtypes(self) -> Option<Vec<DType>> {
                Some(self[..].into())
            }
        }
    )*};
}

dynamic_lists! {
    [] &[O], &[DType];
    [] Vec<O>, Vec<DType>;
    [] &Vec<O>, &Vec<DType>;
    [const N: usize] [O; N], [DType; N];
    [const N: usize] &[O; N], &[DType; N];
}

macro_rules! tuples {
    ($($T:ident $O:ident $operand:ident),*) => {
        impl<$($T: Element),*> TypeList for ($($T,)*) {
            type Of<H: Handle> = ($(H::Of<$T>,)*);

            #[allow(unused_mut, unused_variables, clippy::unused_unit)]
            fn assume<H: Handle>(mut handles: impl Iterator<Item = H>) -> Self::Of<H> {
                ($(handles.next().expect("`bind` gave a result for each dtype").assume::<$T>(),)*)
            }
        }

        impl<H, $($T, $O: Operand<$T, H>),*> OperandList<($($T,)*), H> for ($($O,)*) {
            fn into_handles(self) -> impl IntoIterator<Item = H> {
                let ($($operand,)*) = self;
                [$($operand.into_handle()),*]
            }
        }

        impl<$($T: Element),*> ListChoice<($($T,)*)> for Of<($($T,)*)> {
            fn dtypes(self) -> Option<Vec<DType>> {
                Some(vec![$($T::DTYPE?),*])
            }
        }

        tuples!(@shorter $($T $O $operand),*);
    };
    (@shorter) => {};
    (@shorter $_T:ident $_O:ident $_operand:ident $(, $T:ident $O:ident $operand:ident)*) => {
        tuples!($($T $O $operand),*);
    };
}

tuples!(T8 O8 h, T7 O7 g, T6 O6 f, T5 O5 e, T4 O4 d, T3 O3 c, T2 O2 b, T1 O1 a);
