//! MLIR's types to and from opsmith's dtypes and types.

use super::{Container, MlirType, ShapedType, Signedness};
use opsmith_model::{DType, Error, Result, Type};

const CONTROL: &str = "!tf_executor.control";
const TF_TYPE: &str = "!tf_type.";

impl From<DType> for MlirType {
    fn from(dtype: DType) -> Self {
        let name = dtype.name();
        let builtin = match (dtype, name.split_once('e')) {
            (DType::Bool, _) => Some(Self::BOOL),
            (DType::Complex64, _) => Some(Self::Complex(Self::F32.into())),
            (DType::Complex128, _) => Some(Self::Complex(Self::F64.into())),
            (_, Some((width, format))) => {
                Self::from_word(&format!("{width}E{}", format.to_uppercase()))
            }
            _ => match name.strip_prefix('u').and_then(|width| width.parse().ok()) {
                Some(width) => Some(Self::Integer(Signedness::Unsigned, width)),
                None => Self::from_word(name),
            },
        };
        builtin.unwrap_or_else(|| Self::Dialect(format!("{TF_TYPE}{}", dtype.spec_name())))
    }
}

impl MlirType {
    /// The dtype that this element type is. TensorFlow's reference types are their plain dtypes.
    pub fn dtype(&self) -> Option<DType> {
        match self {
            &Self::BOOL => Some(DType::Bool),
            Self::Integer(Signedness::Signless, width) => DType::from_name(&format!("i{width}")),
            Self::Integer(Signedness::Unsigned, width) => DType::from_name(&format!("u{width}")),
            Self::Float(name, _) => {
                DType::ALL.iter().copied().find(|it| it.name().eq_ignore_ascii_case(name))
            }
            Self::Complex(part) if **part == Self::F32 => Some(DType::Complex64),
            Self::Complex(part) if **part == Self::F64 => Some(DType::Complex128),
            Self::Dialect(text) => {
                let name = text.strip_prefix(TF_TYPE)?.split('<').next()?;
                match name.strip_suffix("ref") {
                    Some(name) => DType::from_spec_name(name).or_else(|| DType::from_name(name)),
                    None => DType::from_spec_name(name)
                        .filter(|&it| matches!(it.into(), Self::Dialect(_))),
                }
            }
            _ => None,
        }
    }
}

impl ShapedType {
    /// The dtype, if this is a tensor of one and has no encoding.
    pub fn dtype(&self) -> Option<DType> {
        self.element
            .dtype()
            .filter(|_| self.container == Container::Tensor && self.layout.is_none())
    }
}

/// A resource or variant loses its subtypes, which only refine it.
impl From<&MlirType> for Type {
    fn from(ty: &MlirType) -> Self {
        match ty.as_shaped().and_then(|it| Some((it.dtype()?, &it.shape))) {
            Some((dtype, shape)) => Self::Tensor(dtype, shape.clone()),
            None if matches!(ty, MlirType::Dialect(text) if text == CONTROL) => Self::Control,
            None => Self::Foreign(ty.to_string().into()),
        }
    }
}

/// Fails if a [`Type::Foreign`] holds text that is no type.
impl TryFrom<&Type> for MlirType {
    type Error = Error;

    fn try_from(ty: &Type) -> Result<Self> {
        match ty {
            Type::Tensor(dtype, shape) => {
                Ok(ShapedType::plain(Container::Tensor, shape.clone(), (*dtype).into()).into())
            }
            Type::Control => Ok(Self::Dialect(CONTROL.into())),
            Type::Foreign(text) => {
                text.parse().map_err(|error: Error| error.within(format_args!("type `{text}`")))
            }
        }
    }
}
