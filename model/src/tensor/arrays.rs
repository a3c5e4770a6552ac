//! Tensors, to and from the arrays of `ndarray`.

use super::Tensor;
use crate::{Error, Native, Result};
use ndarray::{Array, ArrayView, ArrayViewD, Dimension};

impl<T: Native> Tensor<T> {
    /// The elements as an `ndarray` view, with no copy.
    ///
    /// ```
    /// # use opsmith_model::Tensor;
    /// let tensor = Tensor::try_from(ndarray::array![[1, 2], [3, 4]].reversed_axes())?;
    /// assert_eq!(tensor.data(), [1, 3, 2, 4]);
    /// assert_eq!(tensor.view()[[1, 0]], 2);
    /// # Ok::<(), opsmith_model::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If the sizes of an empty tensor, but for its zeros, multiply to more than `isize::MAX`.
    pub fn view(&self) -> ArrayViewD<'_, T> {
        self.try_into().expect("`ndarray` can index this shape")
    }
}

/// Takes over the array's memory if that is in row-major order. Fails past a tensor's limits.
impl<T: Native, D: Dimension> TryFrom<Array<T, D>> for Tensor<T> {
    type Error = Error;

    fn try_from(array: Array<T, D>) -> Result<Self> {
        if !array.is_standard_layout() {
            return array.view().try_into();
        }
        let (shape, len) = (array.shape().to_vec(), array.len());
        let (elements, start) = array.into_raw_vec_and_offset();
        Self::vector(elements).part(start.unwrap_or(0), &[len])?.reshaped(&shape)
    }
}

/// Copies the elements. Fails past a tensor's limits.
impl<T: Native, D: Dimension> TryFrom<ArrayView<'_, T, D>> for Tensor<T> {
    type Error = Error;

    fn try_from(view: ArrayView<'_, T, D>) -> Result<Self> {
        let mut elements = view.iter().cloned();
        Self::from_fn(view.shape(), |_| elements.next().unwrap_or_default())
    }
}

/// Borrows the elements. Fails if `D` has another rank.
impl<'a, T: Native, D: Dimension> TryFrom<&'a Tensor<T>> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(tensor: &'a Tensor<T>) -> Result<Self> {
        let (shape, rank) = (tensor.shape(), D::NDIM.unwrap_or(tensor.shape().len()));
        let view =
            ArrayViewD::from_shape(shape, tensor.data()).and_then(|it| it.into_dimensionality());
        view.map_err(|_| {
            Error::invalid(format_args!("no array of rank {rank} has shape {shape:?}"))
        })
    }
}

/// Copies the elements. Fails if `D` has another rank.
impl<T: Native, D: Dimension> TryFrom<Tensor<T>> for Array<T, D> {
    type Error = Error;

    fn try_from(tensor: Tensor<T>) -> Result<Self> {
        ArrayView::try_from(&tensor).map(|view: ArrayView<'_, T, D>| view.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array1, Array2, Axis, Slice, arr0, array};

    #[test]
    fn arrays_of_any_layout_come_back_equal() {
        let whole = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
        let cut = |axis, slice| whole.clone().slice_axis_move(Axis(axis), slice);
        let slices =
            [Slice::from(1..), Slice::from(..1), Slice::new(0, None, -1), Slice::from(..0)];
        let layouts = slices.into_iter().flat_map(|slice| [cut(0, slice), cut(1, slice)]);
        for array in layouts.chain([whole.clone().reversed_axes()]) {
            let tensor = Tensor::try_from(array.clone()).unwrap();
            assert!(tensor.data().iter().eq(&array));
            assert_eq!(Array2::try_from(tensor).unwrap(), array);
        }
        assert_eq!(Tensor::try_from(arr0(true)).unwrap(), Tensor::scalar(true));
    }

    #[test]
    fn a_row_major_array_is_not_copied() {
        let array = array![[1, 2], [3, 4]];
        let address = array.as_ptr();
        assert_eq!(Tensor::try_from(array).unwrap().view().as_ptr(), address);
    }

    #[test]
    fn a_wrong_rank_or_size_is_an_error() {
        let error = Array1::try_from(Tensor::from([[1, 2]])).unwrap_err();
        assert_eq!(error.to_string(), "no array of rank 1 has shape [1, 2]");
        assert!(Tensor::try_from(arr0(0u8).broadcast([1 << 20, 1 << 20]).unwrap()).is_err());
    }
}
