//! The element-wise steps that are cheap enough to take in a kernel's registers.

use crate::math::{Floats, Real};
use crate::memory::expect;
use crate::simd::{load_partial, prefetch, unroll};
use bytemuck::{Pod, cast_slice};
use fearless_simd::prelude::*;
use opsmith_model::{DType, Error, Result, Tensor, ensure};

/// Which steps of `min(max(x * scale + bias + residual, 0), ceiling)` are taken on a matrix `x`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Adjustment {
    /// A factor for each column.
    pub scale: bool,
    /// A term for each column. The scaled value is not rounded before it is added.
    pub bias: bool,
    /// A term for each element.
    pub residual: bool,
    /// The greatest result, which may be infinite. With one, negative results are raised to 0.
    pub ceiling: Option<f64>,
}

impl Adjustment {
    /// Whether matrices of this dtype can be adjusted.
    pub fn applies_to(dtype: DType) -> bool {
        matches!(dtype, DType::F32 | DType::F64)
    }
}

/// What an [`Adjustment`] reads, from some element of the matrix on.
#[derive(Clone, Copy, Default)]
pub struct Operands<'a, T> {
    scale: Option<&'a [T]>,
    bias: Option<&'a [T]>,
    residual: Option<&'a [T]>,
    ceiling: Option<f64>,
}

/// Takes the first of `inputs`.
pub fn next<'a>(inputs: &mut &[&'a Tensor]) -> Result<&'a Tensor> {
    inputs.split_off_first().copied().ok_or_else(|| Error::invalid("an input is missing"))
}

impl<'a, T: Pod> Operands<'a, T> {
    /// Takes them from the front of `inputs`, for a matrix of `len` elements.
    #[inline]
    pub fn take(
        adjustment: Adjustment,
        dtype: DType,
        columns: usize,
        len: usize,
        inputs: &mut &[&'a Tensor],
    ) -> Result<Self> {
        let scale = adjustment.scale.then(|| next(inputs)).transpose()?;
        let bias = adjustment.bias.then(|| next(inputs)).transpose()?;
        let residual = adjustment.residual.then(|| next(inputs)).transpose()?;
        let scales = scale.map_or(columns, Tensor::len);
        let fits = scales.is_multiple_of(columns) && len.is_multiple_of(scales);
        ensure!(fits, "a scale of {scales} elements does not fit rows of {columns}");
        let elements = |tensor: Option<&'a Tensor>, len| {
            tensor.map(|it| expect(it, dtype, len).map(|()| cast_slice(it.bytes()))).transpose()
        };
        Ok(Self {
            scale: elements(scale, scales)?,
            bias: elements(bias, columns)?,
            residual: elements(residual, len)?,
            ceiling: adjustment.ceiling,
        })
    }

    /// Whether there is nothing to do.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.scale.or(self.bias).or(self.residual).is_none() && self.ceiling.is_none()
    }

    /// The number of rows that the scale has.
    pub fn scales(&self, columns: usize) -> usize {
        self.scale.and_then(|scale| scale.len().checked_div(columns)).unwrap_or(1)
    }

    /// The same, where `U` is known to be `T`.
    pub fn cast<U: Pod>(self) -> Operands<'a, U> {
        let [scale, bias, residual] =
            [self.scale, self.bias, self.residual].map(|it| it.map(cast_slice));
        Operands { scale, bias, residual, ceiling: self.ceiling }
    }

    /// Those for the elements from this column, and this row-major position, on.
    #[inline(always)]
    pub fn at(&self, column: usize, position: usize) -> Self {
        Self {
            scale: self.scale.map(|scale| &scale[column..]),
            bias: self.bias.map(|bias| &bias[column..]),
            residual: self.residual.map(|residual| &residual[position..]),
            ceiling: self.ceiling,
        }
    }

    /// Those that use the scale from this element on.
    pub fn with_scale_from(&self, start: usize) -> Self {
        Self { scale: self.scale.map(|scale| &scale[start..]), ..*self }
    }
}

impl<T: Real> Operands<'_, T> {
    /// Asks for the residual of the tile that [`Self::apply`] will get.
    #[inline(always)]
    pub fn prefetch<const ROWS: usize, const VECTORS: usize>(&self, stride: usize, lanes: usize) {
        if let Some(residual) = self.residual {
            unroll!(row in ROWS => unroll!(at in VECTORS => {
                prefetch(residual.as_ptr().wrapping_add(row * stride + at * lanes));
            }));
        }
    }

    /// Adjusts a tile whose rows are `stride` apart. Lanes and rows outside the matrix get any value.
    #[inline(always)]
    pub fn apply<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        tile: &mut [[T::Native<S>; VECTORS]; ROWS],
        stride: usize,
    ) {
        let (zero, lanes) = (tile[0][0].all(0.0), T::Native::<S>::LEN);
        match (self.scale, self.bias) {
            (Some(scale), bias) => unroll!(at in VECTORS => {
                let scale = load_partial(&scale[at * lanes..], zero);
                let bias = match bias {
                    Some(bias) => load_partial(&bias[at * lanes..], zero),
                    None => -zero,
                };
                unroll!(row in ROWS => tile[row][at] = tile[row][at].mul_add(scale, bias));
            }),
            (None, Some(bias)) => unroll!(at in VECTORS => {
                let bias = load_partial(&bias[at * lanes..], zero);
                unroll!(row in ROWS => tile[row][at] += bias);
            }),
            (None, None) => {}
        }
        if let Some(residual) = self.residual {
            unroll!(row in ROWS => {
                if let Some(terms) = residual.get(row * stride..)
                    && terms.len() > (VECTORS - 1) * lanes
                {
                    unroll!(at in VECTORS => tile[row][at] += load_partial(&terms[at * lanes..], zero));
                }
            });
        }
        if let Some(ceiling) = self.ceiling {
            unroll!(row in ROWS => unroll!(at in VECTORS => {
                tile[row][at] = tile[row][at].rectified();
            }));
            if ceiling < f64::INFINITY {
                let ceiling = zero.all(ceiling);
                unroll!(row in ROWS => unroll!(at in VECTORS => {
                    tile[row][at] = ceiling.or_below(tile[row][at]);
                }));
            }
        }
    }
}
