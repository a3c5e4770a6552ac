//! Element types at compile time: the `T` of `Tensor<T>` and `Value<T>`.

use crate::{DType, Object};
pub use bstr::BString;
pub use half::{bf16, f16};
use std::fmt::Debug;

/// A Rust type that stands for a dtype.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tensor element type")]
pub trait Element: Send + Sync + 'static {
    /// The dtype; `None` for [`Dyn`].
    const DTYPE: Option<DType>;

    /// Lets a dtype set cover every `T: Float` and name other members too, with no overlap.
    #[doc(hidden)]
    type Family;
}

#[doc(hidden)]
pub enum Floating {}
#[doc(hidden)]
pub enum NotFloating {}

/// `bf16`, `f16`, `f32` or `f64`. It implies every dtype set that holds all four.
#[diagnostic::on_unimplemented(
    message = "this op does not take `{Self}` tensors",
    label = "expected bf16, f16, f32 or f64",
    note = "convert the tensor with `tf::cast`"
)]
pub trait Float: Element<Family = Floating> {}

impl Float for bf16 {}
impl Float for f16 {}
impl Float for f32 {}
impl Float for f64 {}
impl Float for Dyn {}

/// A dtype that is known only at run time. It belongs to every dtype set.
#[derive(Clone, Copy, Debug)]
pub enum Dyn {}

impl Element for Dyn {
    const DTYPE: Option<DType> = None;
    type Family = Floating;
}

/// An element type that a tensor holds as a Rust slice.
pub trait Native: Element + Clone + Default + PartialEq + Debug {
    /// The dtype.
    const NATIVE: DType;

    #[doc(hidden)]
    fn store(elements: Vec<Self>) -> Storage;
    #[doc(hidden)]
    fn stored(storage: &Storage) -> Option<&[Self]>;
    #[doc(hidden)]
    fn stored_mut(storage: &mut Storage) -> Option<&mut [Self]>;
}

macro_rules! native {
    ($($variant:ident: $rust:ty, $family:ty;)*) => {
        /// The elements behind a tensor.
        #[doc(hidden)]
        pub enum Storage {
            $($variant(Vec<$rust>),)*
            /// The little-endian bytes of a dtype that has no [`Native`] type.
            Raw(Vec<u8>),
            /// What a `resource` or `variant` scalar holds.
            Object(Box<dyn Object>),
        }

        impl Storage {
            /// The number of elements, if they have a [`Native`] type.
            #[inline]
            pub(crate) fn native_len(&self) -> Option<usize> {
                match self {
                    $(Self::$variant(elements) => Some(elements.len()),)*
                    Self::Raw(_) | Self::Object(_) => None,
                }
            }
        }

        $(impl Element for $rust {
            const DTYPE: Option<DType> = Some(DType::$variant);
            type Family = $family;
        }

        impl Native for $rust {
            const NATIVE: DType = DType::$variant;

            fn store(elements: Vec<Self>) -> Storage {
                Storage::$variant(elements)
            }

            #[inline]
            fn stored(storage: &Storage) -> Option<&[Self]> {
                if let Storage::$variant(elements) = storage { Some(elements) } else { None }
            }

            #[inline]
            fn stored_mut(storage: &mut Storage) -> Option<&mut [Self]> {
                if let Storage::$variant(elements) = storage { Some(elements) } else { None }
            }
        })*
    };
}

native! {
    BF16: bf16, Floating;
    F16: f16, Floating;
    F32: f32, Floating;
    F64: f64, Floating;
    I8: i8, NotFloating;
    I16: i16, NotFloating;
    I32: i32, NotFloating;
    I64: i64, NotFloating;
    U8: u8, NotFloating;
    U16: u16, NotFloating;
    U32: u32, NotFloating;
    U64: u64, NotFloating;
    Bool: bool, NotFloating;
    String: BString, NotFloating;
}

macro_rules! markers {
    ($($name:ident)*) => {$(
        #[doc = concat!("Stands for [`DType::", stringify!($name), "`].")]
        #[derive(Clone, Copy, Debug)]
        pub enum $name {}

        impl Element for $name {
            const DTYPE: Option<DType> = Some(DType::$name);
            type Family = NotFloating;
        }
    )*};
}

markers! {
    Complex64 Complex128 QI8 QU8 QI16 QU16 QI32 Resource Variant I4 U4 I2 U2
    F8E5M2 F8E4M3FN F8E4M3FNUZ F8E4M3B11FNUZ F8E5M2FNUZ F4E2M1FN
}

/// Evaluates an expression with a type name bound to the [`Native`] type of a run-time dtype.
///
/// The class is `int`, `number` (floats too), `plain` (`bool` too) or `native` (strings too).
/// Other dtypes take the last arm.
///
/// ```
/// # use opsmith_model::{DType, with_element};
/// assert_eq!(with_element!(DType::U16, number T => size_of::<T>(), _ => 0), 2);
/// ```
#[macro_export]
macro_rules! with_element {
    ($dtype:expr, int $($rest:tt)*) => {
        $crate::with_element!(@ $dtype, [] $($rest)*)
    };
    ($dtype:expr, number $($rest:tt)*) => {
        $crate::with_element!(@floats $dtype, [] $($rest)*)
    };
    ($dtype:expr, plain $($rest:tt)*) => {
        $crate::with_element!(@floats $dtype, [Bool: bool,] $($rest)*)
    };
    ($dtype:expr, native $($rest:tt)*) => {
        $crate::with_element!(@floats $dtype, [Bool: bool, String: $crate::BString,] $($rest)*)
    };
    (@floats $dtype:expr, [$($more:tt)*] $($rest:tt)*) => {
        $crate::with_element!(
            @ $dtype, [F32: f32, F64: f64, F16: $crate::f16, BF16: $crate::bf16, $($more)*] $($rest)*
        )
    };
    (@match $dtype:expr, [$($variant:ident: $rust:ty,)*] $T:ident => $then:expr, _ => $else:expr $(,)?) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $rust;
                $then
            })*
            _ => $else,
        }
    };
    (@ $dtype:expr, [$($more:tt)*] $($rest:tt)*) => {
        $crate::with_element!(
            @match $dtype,
            [I8: i8, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64, $($more)*]
            $($rest)*
        )
    };
}
