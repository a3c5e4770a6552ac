//! The TensorFlow op for each primitive of a body.

use super::Composer;
use crate::{Attrs, ValueId};
use opsmith_model::body::{Binary, Unary};
use opsmith_model::{DType, Result, Tensor};

impl Composer<'_> {
    pub(super) fn constant(&mut self, tensor: Tensor) -> Result<ValueId> {
        let mut attrs = Attrs::default();
        attrs.set("value", tensor);
        self.stock_with("Const", [], attrs)
    }

    pub(super) fn cast(&mut self, value: ValueId, to: DType) -> Result<ValueId> {
        if self.dtype(value)? == to {
            return Ok(value);
        }
        let mut attrs = Attrs::default();
        attrs.set("DstT", to);
        self.stock_with("Cast", [value.into()], attrs)
    }

    pub(super) fn select(
        &mut self,
        condition: ValueId,
        yes: ValueId,
        no: ValueId,
    ) -> Result<ValueId> {
        self.stock("SelectV2", [condition, yes, no].map(Into::into))
    }

    pub(super) fn unary(&mut self, function: Unary, a: ValueId) -> Result<ValueId> {
        let dtype = self.dtype(a)?;
        let is_unsigned = DType::UNSIGNED.contains(&dtype);
        match function {
            Unary::Floor | Unary::Ceil | Unary::Round if dtype.is_int() => Ok(a),
            Unary::Abs if is_unsigned => Ok(a),
            Unary::Neg if is_unsigned => self.stock("Sub", [0.into(), a.into()]),
            Unary::Not => self.stock("LogicalNot", [a.into()]),
            // The others have the names of their ops.
            _ => self.stock(&format!("{function:?}"), [a.into()]),
        }
    }

    pub(super) fn binary(&mut self, function: Binary, a: ValueId, b: ValueId) -> Result<ValueId> {
        let dtype = self.dtype(a)?;
        if dtype == DType::Bool
            && matches!(function, Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge)
        {
            let (a, b) = (self.cast(a, DType::I32)?, self.cast(b, DType::I32)?);
            return self.binary(function, a, b);
        }
        let name = match function {
            Binary::Add => "AddV2",
            Binary::Sub => "Sub",
            Binary::Mul => "Mul",
            Binary::Div if dtype.is_int() => "TruncateDiv",
            Binary::Div => "RealDiv",
            Binary::Rem if DType::UNSIGNED.contains(&dtype) => "FloorMod",
            Binary::Rem => "TruncateMod",
            Binary::Min => "Minimum",
            Binary::Max => "Maximum",
            Binary::Pow => "Pow",
            Binary::Atan2 => "Atan2",
            Binary::BitAnd => "BitwiseAnd",
            Binary::BitOr => "BitwiseOr",
            Binary::BitXor => "BitwiseXor",
            Binary::ShiftLeft => "LeftShift",
            Binary::ShiftRight => "RightShift",
            Binary::Eq => "Equal",
            Binary::Ne => "NotEqual",
            Binary::Lt => "Less",
            Binary::Le => "LessEqual",
            Binary::Gt => "Greater",
            Binary::Ge => "GreaterEqual",
            Binary::And => "LogicalAnd",
            Binary::Or => "LogicalOr",
        };
        self.stock(name, [a.into(), b.into()])
    }
}
