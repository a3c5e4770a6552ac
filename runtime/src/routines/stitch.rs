//! Slices that are dealt out and put together by index.

use super::Slices;
use opsmith_model::{Native, Result, Tensor, bail, ensure};

/// The shape of the slices of `data`, of which there is one for each index.
pub(crate) fn slice_shape<'a, T: Native>(
    data: &'a Tensor<T>,
    indices: &Tensor<i32>,
) -> Result<&'a [usize]> {
    let Some(slice) = data.shape().strip_prefix(indices.shape()) else {
        bail!(
            "the shape {:?} does not start with {:?}, that of its indices",
            data.shape(),
            indices.shape()
        );
    };
    Ok(slice)
}

pub(crate) fn stitch<T: Native>(
    indices: &[&Tensor<i32>],
    data: &[&Tensor<T>],
) -> Result<Tensor<T>> {
    let all = || indices.iter().flat_map(|indices| indices.data());
    ensure!(all().all(|&index| index >= 0), "an index is negative");
    let (len, slice) =
        (all().max().map_or(0, |&last| last as usize + 1), slice_shape(data[0], indices[0])?);
    let mut merged = Tensor::from_fn([&[len], slice].concat(), |_| T::default())?;
    for (indices, data) in indices.iter().zip(data) {
        ensure!(slice_shape(data, indices)? == slice, "the slices differ in shape");
        let rows = indices.data().iter().map(|&index| Some(index as usize)).collect();
        let slices = Slices { rows, width: slice.iter().product() };
        slices.update(merged.data_mut(), data.data(), T::clone_from);
    }
    Ok(merged)
}
