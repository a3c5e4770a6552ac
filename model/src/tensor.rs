//! Dense tensors in row-major order.

#[cfg(feature = "ndarray")]
mod arrays;
mod bytes;
mod display;
mod handle;

pub use handle::Object;

use crate::element::Storage;
use crate::{DType, Dyn, Element, Error, Native, Result, bail, ensure, with_element};
use bytemuck::TransparentWrapper;
use smallvec::SmallVec;
use std::{marker::PhantomData, ops::Range, sync::Arc};

/// A dense tensor. Clones and reshapes share their elements; writing to shared ones copies them.
#[derive(TransparentWrapper)]
#[repr(transparent)]
#[transparent(Untyped)]
pub struct Tensor<T = Dyn>(Untyped, PhantomData<T>);

#[doc(hidden)]
pub struct Untyped {
    dtype: DType,
    shape: SmallVec<[usize; 4]>,
    storage: Arc<Storage>,
    /// The part of `storage` in use: elements, or bytes of [`Storage::Raw`].
    range: Range<usize>,
}

impl Clone for Untyped {
    #[inline]
    fn clone(&self) -> Self {
        // `SmallVec`'s own `clone` would copy the sizes one by one.
        let (shape, storage) = (SmallVec::from_slice(&self.shape), Arc::clone(&self.storage));
        Self { dtype: self.dtype, shape, storage, range: self.range.clone() }
    }
}

/// Vector loads are fastest from the start of a cache line.
const CACHE_LINE: usize = 64;

impl Tensor {
    /// The most bytes that one tensor may hold.
    pub const MAX_BYTES: u64 = 1 << 33;

    /// The most dimensions that a tensor may have, as in TensorFlow.
    pub const MAX_RANK: usize = 254;

    /// The number of elements in `shape`, unless a tensor of it would be past a limit.
    #[inline]
    pub fn checked_len(dtype: DType, shape: &[usize]) -> Result<usize> {
        let rank = shape.len();
        ensure!(rank <= Self::MAX_RANK, "rank {rank} is past the limit of {}", Self::MAX_RANK);
        let size = if dtype == DType::String { size_of::<Vec<u8>>() } else { dtype.size() };
        // Even an empty tensor must have strides that fit a `usize`.
        let span = shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size.max(1)));
        let len = span.map(|span| if shape.contains(&0) { 0 } else { span });
        match len {
            Some(len) if (len as u64).saturating_mul(size as u64) <= Self::MAX_BYTES => Ok(len),
            _ => bail!(
                "a tensor of type {dtype}{shape:?} is past the limit of {} GiB",
                Self::MAX_BYTES >> 30
            ),
        }
    }

    /// A tensor of zeros, or of empty strings.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        let len = Self::checked_len(dtype, shape)?;
        let (storage, range) = with_element!(dtype, native T => {
            let (elements, range) = aligned::<T>(len)?;
            (T::store(elements), range)
        }, _ => {
            ensure!(dtype.size() > 0, "a {dtype} tensor cannot be made from data");
            let (bytes, range) = aligned(len * dtype.size())?;
            (Storage::Raw(bytes), range)
        });
        Ok(Self::wrap(Untyped {
            dtype,
            shape: SmallVec::from_slice(shape),
            storage: Arc::new(storage),
            range,
        }))
    }
}

/// Allocates `len` default elements, and says where in the vector they are.
fn aligned<T: Clone + Default>(len: usize) -> Result<(Vec<T>, Range<usize>)> {
    let slack = if len < CACHE_LINE { 0 } else { CACHE_LINE / size_of::<T>() };
    let mut elements = Vec::new();
    elements.try_reserve_exact(len + slack).map_err(|_| {
        Error::invalid(format_args!("out of memory for {} bytes", len * size_of::<T>()))
    })?;
    elements.resize(len + slack, T::default());
    let start = elements.as_ptr().align_offset(CACHE_LINE).min(slack);
    elements.truncate(start + len);
    Ok((elements, start..start + len))
}

impl<T: Native> Tensor<T> {
    /// A tensor of `elements` in row-major order. Fails if they do not fill `shape`.
    pub fn new(shape: impl AsRef<[usize]>, elements: impl Into<Vec<T>>) -> Result<Self> {
        Self::vector(elements).reshaped(shape.as_ref())
    }

    /// A tensor of rank 1.
    pub fn vector(elements: impl Into<Vec<T>>) -> Self {
        let elements = elements.into();
        let len = elements.len();
        let storage = Arc::new(T::store(elements));
        Self::wrap(Untyped { dtype: T::NATIVE, shape: [len][..].into(), storage, range: 0..len })
    }

    /// A tensor of rank 0.
    pub fn scalar(element: T) -> Self {
        let mut tensor = Self::vector([element]);
        tensor.0.shape.clear();
        tensor
    }

    /// A tensor whose elements are a function of their row-major position.
    pub fn from_fn(shape: impl AsRef<[usize]>, mut at: impl FnMut(usize) -> T) -> Result<Self> {
        let mut tensor = Tensor::zeros(T::NATIVE, shape.as_ref())?.typed::<T>()?;
        tensor.data_mut().iter_mut().enumerate().for_each(|(index, slot)| *slot = at(index));
        Ok(tensor)
    }

    /// The elements in row-major order.
    #[inline]
    pub fn data(&self) -> &[T] {
        &T::stored(&self.0.storage).expect("`T` was checked against the dtype")
            [self.0.range.clone()]
    }

    /// The elements, to change. They are copied first if another tensor shares them.
    #[inline]
    pub fn data_mut(&mut self) -> &mut [T] {
        if !self.is_unique() {
            self.0.storage = Arc::new(T::store(self.data().to_vec()));
            self.0.range = 0..self.0.range.len();
        }
        let elements = Arc::get_mut(&mut self.0.storage).and_then(T::stored_mut);
        &mut elements.expect("the storage is unique and holds `T`")[self.0.range.clone()]
    }
}

impl<T: Element> Tensor<T> {
    /// The type of the elements.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The size of each dimension.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.shape.iter().product()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.range.is_empty()
    }

    /// Whether no other tensor shares these elements.
    #[inline]
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(&self.0.storage) == 1
    }

    /// Whether both tensors are views of the very same elements.
    pub fn shares_elements<U>(&self, other: &Tensor<U>) -> bool {
        Arc::ptr_eq(&self.0.storage, &other.0.storage) && self.0.range == other.0.range
    }

    /// The same elements in another shape, with no copy.
    pub fn reshaped(mut self, shape: &[usize]) -> Result<Self> {
        let (old, new) = (self.len(), Tensor::checked_len(self.dtype(), shape)?);
        ensure!(old == new, "shape {shape:?} holds {new} elements, but there are {old}");
        self.0.shape = SmallVec::from_slice(shape);
        Ok(self)
    }

    /// The most elements that the tensor can be [`resized`](Tensor::resized) to.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.0.storage.native_len().map_or_else(|| self.len(), |len| len - self.0.range.start)
    }

    /// The same memory in a shape of any size up to its [`capacity`](Tensor::capacity). Elements
    /// that it gains have whatever values were there.
    #[inline]
    pub fn resized(mut self, shape: &[usize]) -> Result<Self> {
        if !self.shape().iter().eq(shape) {
            let (len, most) = (Tensor::checked_len(self.dtype(), shape)?, self.capacity());
            if self.0.storage.native_len().is_none() {
                return self.reshaped(shape);
            }
            ensure!(
                len <= most,
                "shape {shape:?} holds {len} elements, but there is room for {most}"
            );
            (self.0.shape, self.0.range.end) =
                (SmallVec::from_slice(shape), self.0.range.start + len);
        }
        Ok(self)
    }

    /// The elements from position `start` on that fill `shape`, with no copy. The part keeps all of
    /// this tensor's memory alive.
    #[inline]
    pub fn part(&self, start: usize, shape: &[usize]) -> Result<Self> {
        let (len, all) = (Tensor::checked_len(self.dtype(), shape)?, self.len());
        ensure!(start <= all && len <= all - start, "{all} elements have no {len} from {start} on");
        let Untyped { dtype, ref storage, ref range, .. } = self.0;
        let unit = if matches!(**storage, Storage::Raw(_)) { dtype.size() } else { 1 };
        let range = range.start + start * unit..range.start + (start + len) * unit;
        let (shape, storage) = (SmallVec::from_slice(shape), Arc::clone(storage));
        Ok(Self::wrap(Untyped { dtype, shape, storage, range }))
    }

    /// Moves the dtype from the Rust type to run time.
    #[inline]
    pub fn into_dyn(self) -> Tensor {
        Tensor::wrap(self.0)
    }

    /// Like [`Tensor::into_dyn`], by reference.
    #[inline]
    pub fn as_dyn(&self) -> &Tensor {
        Tensor::wrap_ref(&self.0)
    }

    /// Moves the dtype into the Rust type. Fails if it is not `U`.
    #[inline]
    pub fn typed<U: Element>(self) -> Result<Tensor<U>> {
        self.expect_dtype::<U>().map(|()| Tensor::wrap(self.0))
    }

    /// Like [`Tensor::typed`], by reference.
    #[inline]
    pub fn as_typed<U: Element>(&self) -> Result<&Tensor<U>> {
        self.expect_dtype::<U>().map(|()| Tensor::wrap_ref(&self.0))
    }

    #[inline]
    fn expect_dtype<U: Element>(&self) -> Result<()> {
        match U::DTYPE {
            Some(wanted) if wanted != self.dtype() => {
                bail!("expected a tensor of {wanted}, found one of {}", self.dtype())
            }
            _ => Ok(()),
        }
    }

    /// The elements as `U`. Fails if that is not the dtype.
    #[inline]
    pub fn elements<U: Native>(&self) -> Result<&[U]> {
        self.as_typed().map(Tensor::data)
    }

    /// The elements as `U`, to change. Fails if that is not the dtype.
    #[inline]
    pub fn elements_mut<U: Native>(&mut self) -> Result<&mut [U]> {
        self.expect_dtype::<U>().map(|()| Tensor::wrap_mut(&mut self.0).data_mut())
    }

    /// The elements of an integer tensor of any width.
    #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
    pub fn to_ints(&self) -> Result<SmallVec<[i64; 4]>> {
        with_element!(self.dtype(), int U => {
            let ints = self.elements::<U>()?.iter().map(|&int| i64::try_from(int));
            ints.collect::<Result<_, _>>().map_err(Error::invalid)
        }, _ => bail!("expected a tensor of integers, found one of {}", self.dtype()))
    }
}

impl<T> Clone for Tensor<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::wrap(self.0.clone())
    }
}

/// Equal dtypes, shapes and bits: a NaN equals itself, and `0.0` differs from `-0.0`. A handle
/// equals only its clones.
impl<T: Element> PartialEq for Tensor<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.dtype(), self.shape(), self.bytes(), self.strings())
            == (other.dtype(), other.shape(), other.bytes(), other.strings())
            && (self.any_object().is_none() || self.shares_elements(other))
    }
}

impl<T: Element> Eq for Tensor<T> {}

impl<T: Native> From<T> for Tensor<T> {
    fn from(element: T) -> Self {
        Self::scalar(element)
    }
}

impl<T: Native> From<Vec<T>> for Tensor<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::vector(elements)
    }
}

impl<T: Native, const N: usize> From<[T; N]> for Tensor<T> {
    fn from(elements: [T; N]) -> Self {
        Self::vector(elements)
    }
}

impl<T: Native, const M: usize, const N: usize> From<[[T; N]; M]> for Tensor<T> {
    fn from(rows: [[T; N]; M]) -> Self {
        let mut tensor = Self::vector(rows.as_flattened());
        tensor.0.shape = [M, N][..].into();
        tensor
    }
}
