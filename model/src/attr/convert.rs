//! Attr values to and from Rust's own types.

use crate::{AttrValue, BStr, BString, DType, Element, FuncRef, Real, Result, Shape, Tensor, bail};

/// A Rust type that an attr's value can be read as.
pub trait FromAttr<'a>: Sized {
    /// The value as this type, if it is one.
    fn from_attr(value: &'a AttrValue) -> Option<Self>;

    /// What stands for an attr that is absent, if this type can say so.
    fn absent() -> Option<Self> {
        None
    }

    /// Reads the attr called `name`, whose value is `value`.
    fn read(name: &str, value: Option<&'a AttrValue>) -> Result<Self> {
        match (value.map_or_else(Self::absent, Self::from_attr), value) {
            (Some(read), _) => Ok(read),
            (None, Some(value)) => bail!("attr `{name}` holds {value}, which is of another type"),
            (None, None) => bail!("attr `{name}` is missing"),
        }
    }
}

macro_rules! from_attr {
    ($($rust:ty: $pattern:pat => $read:expr;)*) => {$(
        impl<'a> FromAttr<'a> for $rust {
            fn from_attr(value: &'a AttrValue) -> Option<Self> {
                match value {
                    $pattern => Some($read),
                    #[allow(unreachable_patterns)]
                    _ => None,
                }
            }
        }
    )*};
}

from_attr! {
    i64: AttrValue::Int(int) => *int;
    f32: AttrValue::Float(real) => real.0 as f32;
    f64: AttrValue::Float(real) => real.0;
    bool: AttrValue::Bool(flag) => *flag;
    DType: AttrValue::Type(dtype) => *dtype;
    &'a BStr: AttrValue::String(text) => text.as_ref();
    &'a Shape: AttrValue::Shape(shape) => shape;
    &'a FuncRef: AttrValue::Func(func) => func;
    &'a AttrValue: value => value;
}

impl<'a, T: Element> FromAttr<'a> for &'a Tensor<T> {
    fn from_attr(value: &'a AttrValue) -> Option<Self> {
        if let AttrValue::Tensor(tensor) = value { tensor.as_typed().ok() } else { None }
    }
}

impl<'a, T: FromAttr<'a>> FromAttr<'a> for Vec<T> {
    fn from_attr(value: &'a AttrValue) -> Option<Self> {
        let AttrValue::List(items) = value else { return None };
        items.iter().map(T::from_attr).collect()
    }
}

impl<'a, T: FromAttr<'a>> FromAttr<'a> for Option<T> {
    fn from_attr(value: &'a AttrValue) -> Option<Self> {
        T::from_attr(value).map(Some)
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

macro_rules! into_attr {
    ($($value:ident: $rust:ty => $attr:expr;)*) => {$(
        impl From<$rust> for AttrValue {
            fn from($value: $rust) -> Self {
                $attr
            }
        }
    )*};
}

into_attr! {
    int: i64 => Self::Int(int);
    real: f32 => Self::Float(Real(real.into()));
    real: f64 => Self::Float(Real(real));
    flag: bool => Self::Bool(flag);
    dtype: DType => Self::Type(dtype);
    text: &str => Self::String(text.into());
    bytes: &[u8] => Self::String(bytes.into());
    bytes: BString => Self::String(bytes);
    shape: Shape => Self::Shape(shape.into());
    func: FuncRef => Self::Func(func.into());
}

impl<T: Element> From<Tensor<T>> for AttrValue {
    fn from(tensor: Tensor<T>) -> Self {
        Self::Tensor(tensor.into_dyn().into())
    }
}

impl<T: Into<AttrValue>> FromIterator<T> for AttrValue {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl From<&str> for FuncRef {
    fn from(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }
}
