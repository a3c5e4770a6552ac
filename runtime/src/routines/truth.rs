//! What counts as true in a condition.

use opsmith_model::{Result, Tensor, bail, with_element};

/// Whether a scalar is other than zero or the empty string, or another tensor has elements.
pub(crate) fn is_true(condition: &Tensor) -> Result<bool> {
    if !condition.shape().is_empty() {
        return Ok(!condition.is_empty());
    }
    with_element!(condition.dtype(), native T => {
        Ok(condition.elements::<T>()?[0] != T::default())
    }, _ => bail!("a {} scalar is neither true nor false", condition.dtype()))
}
