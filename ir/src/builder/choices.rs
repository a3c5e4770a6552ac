//! Enums for attrs that allow only some values.

/// Declares the enum of an attr, with the value that each variant stands for.
#[doc(hidden)]
#[macro_export]
macro_rules! choices {
    ($name:ident for $attr:literal: $($variant:ident = $value:expr),*) => {
        $crate::choices!(@ $name $attr $($variant $value => $value),*);
    };
    // The cases of a dialect's own attribute, which `$prefix` starts.
    ($name:ident for $attr:literal in $prefix:literal: $($variant:ident = $word:literal),*) => {
        $crate::choices!(
            @ $name $attr $($variant $word => Self::Foreign(concat!($prefix, $word, ">").into())),*
        );
    };
    (@ $name:ident $attr:literal $($variant:ident $shown:expr => $value:expr),*) => {
        #[doc = concat!("The values of the attr `", $attr, "`.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(clippy::enum_variant_names)]
        pub enum $name {
            $(#[doc = concat!("`` ", stringify!($shown), " ``")] $variant,)*
        }

        impl ::std::convert::From<$name> for $crate::AttrValue {
            #[inline]
            #[allow(clippy::useless_conversion)]
            fn from(choice: $name) -> Self {
                match choice { $($name::$variant => Self::from($value),)* }
            }
        }

        impl $crate::FromAttr<'_> for $name {
            #[inline]
            fn from_attr(value: &$crate::AttrValue) -> ::std::option::Option<Self> {
                [$(Self::$variant),*].into_iter().find(|&it| $crate::AttrValue::from(it) == *value)
            }
        }
    };
}
