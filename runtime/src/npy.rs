//! NumPy's `.npy` and `.npz` files.
//!
//! NumPy has fewer dtypes than TensorFlow. `bf16` is written as `f32`, which holds it exactly, and
//! quantized dtypes as plain integers. Two-byte raw data, which is how NumPy saves a `bfloat16`
//! array, reads as `bf16`.

mod read;
#[cfg(test)]
mod tests;
mod write;

pub use read::{read, read_npz};
pub use write::{write, write_npz};

use npyz::TypeChar;
use opsmith_model::DType;

/// The dtypes of each kind of NumPy number; the size tells them apart. Readers take the first.
const KINDS: [(TypeChar, &[DType]); 8] = [
    (TypeChar::Bool, &[DType::Bool]),
    (TypeChar::Int, DType::SIGNED),
    (TypeChar::Uint, DType::UNSIGNED),
    (TypeChar::Float, &[DType::F16, DType::F32, DType::F64]),
    (TypeChar::Complex, DType::COMPLEX),
    (TypeChar::RawData, &[DType::BF16]),
    (TypeChar::Int, &[DType::QI8, DType::QI16, DType::QI32]),
    (TypeChar::Uint, &[DType::QU8, DType::QU16]),
];
