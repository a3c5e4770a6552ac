//! MLIR's types to and from opsmith's dtypes and types.

use super::{Container, MlirType, ShapedType, Signedness};
use opsmith_model::{DType, Error, Result, Type};
use std::sync::LazyLock;

const CONTROL: &str = "!tf_executor.control";
const TF_TYPE: &str = "!tf_type.";

/// Each dtype, as the element type that MLIR has for it.
static ELEMENTS: LazyLock<Vec<(DType, MlirType)>> =
    LazyLock::new(|| DType::ALL.iter().map(|&dtype| (dtype, element(dtype))).collect());

fn element(dtype: DType) -> MlirType {
    let name = dtype.name();
    let builtin = match (dtype, name.split_once('e')) {
        (DType::Bool, _) => Some(MlirType::BOOL),
        (DType::Complex64, _) => Some(MlirType::Complex(MlirType::F32.into())),
        (DType::Complex128, _) => Some(MlirType::Complex(MlirType::F64.into())),
        (_, Some((width, format))) => {
            MlirType::from_word(&format!("{width}E{}", format.to_uppercase()))
        }
        _ => match name.strip_prefix('u').and_then(|width| width.parse().ok()) {
            Some(width) => Some(MlirType::Integer(Signedness::Unsigned, width)),
            None => MlirType::from_word(name),
        },
    };
    builtin.unwrap_or_else(|| MlirType::Dialect(format!("{TF_TYPE}{}", dtype.spec_name())))
}

impl From<DType> for MlirType {
    fn from(dtype: DType) -> Self {
        let known = ELEMENTS.iter().find(|it| it.0 == dtype);
        known.expect("the table has every dtype").1.clone()
    }
}

impl MlirType {
    /// The dtype that this element type is. TensorFlow's reference types are their plain dtypes.
    pub fn dtype(&self) -> Option<DType> {
        let Self::Dialect(text) = self else {
            return ELEMENTS.iter().find(|it| it.1 == *self).map(|it| it.0);
        };
        let name = text.strip_prefix(TF_TYPE)?.split('<').next()?;
        match name.strip_suffix("ref") {
            Some(name) => DType::from_spec_name(name).or_else(|| DType::from_name(name)),
            None => DType::from_spec_name(name).filter(|&it| matches!(it.into(), Self::Dialect(_))),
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
