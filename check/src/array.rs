//! Tensors of every dtype as plain numbers, which are easy to draw, shrink and compare.

use opsmith_ir::{BString, DType, Native, Tensor, bf16, f16};
use opsmith_model::with_element;

/// The dtypes that arrays can have.
pub const DTYPES: [DType; 14] = {
    use DType::*;
    [F32, F64, F16, BF16, I8, I16, I32, I64, U8, U16, U32, U64, Bool, String]
};

#[derive(Clone, PartialEq)]
pub struct Array {
    pub dtype: DType,
    pub shape: Vec<usize>,
    /// In row-major order. The tensor has the nearest that its dtype can hold.
    pub values: Vec<f64>,
}

impl Array {
    pub fn from_fn(dtype: DType, shape: &[usize], at: impl FnMut(usize) -> f64) -> Self {
        Self { dtype, shape: shape.into(), values: (0..shape.iter().product()).map(at).collect() }
    }

    pub fn of(tensor: &Tensor) -> Self {
        let values = with_element!(tensor.dtype(), native T => {
            tensor.elements::<T>().unwrap_or_default().iter().map(Number::to_real).collect()
        }, _ => Vec::new());
        Self { dtype: tensor.dtype(), shape: tensor.shape().into(), values }
    }

    pub fn to_tensor(&self) -> Tensor {
        let tensor = with_element!(self.dtype, native T => {
            Tensor::from_fn(&self.shape, |at| T::from_real(self.values[at])).map(Tensor::into_dyn)
        }, _ => Tensor::zeros(self.dtype, &self.shape));
        tensor.expect("a drawn tensor is small, and holds data")
    }

    /// The first `size` positions along an axis.
    pub fn cropped(&self, axis: usize, size: usize) -> Self {
        let (inner, mut shape) =
            (self.shape[axis + 1..].iter().product::<usize>(), self.shape.clone());
        let (old, new) = (shape[axis] * inner, size * inner);
        shape[axis] = size;
        Self::from_fn(self.dtype, &shape, |at| self.values[at / new * old + at % new])
    }
}

trait Number: Native {
    fn from_real(real: f64) -> Self;
    fn to_real(&self) -> f64;
}

macro_rules! numbers {
    ($([$($ty:ty),*]: |$real:ident| $from:expr, |$number:ident| $to:expr;)*) => {$($(
        impl Number for $ty {
            fn from_real($real: f64) -> Self {
                $from
            }

            fn to_real(&self) -> f64 {
                let $number = self;
                $to
            }
        }
    )*)*};
}

numbers! {
    [f64]: |real| real, |it| *it;
    [f32, i8, i16, i32, i64, u8, u16, u32, u64]: |real| real as Self, |it| *it as f64;
    [f16, bf16]: |real| Self::from_f64(real), |it| it.to_f64();
    [bool]: |real| real > 0.0, |it| f64::from(*it);
    [BString]: |real| "ab".repeat(real.clamp(0.0, 3.0) as usize).into(), |it| it.len() as f64;
}
